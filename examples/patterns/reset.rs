//! A connection garbles one call in six, too few for a breaker, and is replaced.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use seawall::reset::{Reset, ResetSettings};
use seawall::{BoxError, Plain};
use tower::{Service, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let reset = Reset::new("sessions", ResetSettings::default())?;
    let made = AtomicU32::new(0);
    let mut sessions = reset.connect(Plain::new(), move || {
        let is_erratic = made.fetch_add(1, Relaxed) == 0;
        let connection = service_fn(move |call: u32| async move {
            tokio::time::sleep(Duration::from_millis(5)).await;
            if is_erratic && call.is_multiple_of(6) { Err("garbled") } else { Ok(()) }
        });
        async move { Ok::<_, BoxError>(connection) }
    });

    for _ in 0..4 {
        let mut failed = 0;
        for call in 0..60 {
            failed += u32::from(sessions.call(call).await.is_err());
        }
        println!("{failed:2} of 60 calls failed; resets so far: {}", reset.resets());
    }
    Ok(())
}
