//! Retries hide a flaky dependency, and their budget spares a dead one.

use std::cell::Cell;
use std::time::Duration;

use seawall::retry::{Retry, RetrySettings};
use seawall::{BoxError, Plain};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let attempts = Cell::new(0);
    let retry = Retry::new("search", RetrySettings::default().backoff(Duration::from_millis(1)))?;
    let mut search = ServiceBuilder::new()
        .layer(retry.layer(Plain::new().idempotent()))
        .service_fn(|failing: f64| {
            attempts.set(attempts.get() + 1);
            std::future::ready(if fastrand::f64() < failing {
                Err("connection reset")
            } else {
                Ok(())
            })
        });

    for failing in [1.0, 0.05] {
        let mut errors = 0;
        for _ in 0..1000 {
            errors += u32::from(search.call(failing).await.is_err());
        }
        println!(
            "{:.0}% failing: 1000 calls, {} attempts, {errors} errors",
            failing * 100.0,
            attempts.take()
        );
    }
    Ok(())
}
