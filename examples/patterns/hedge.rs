//! One call in fifty is slow. A second attempt hides that, for a little more load.

use std::cell::Cell;
use std::time::Duration;

use seawall::hedge::{Hedge, HedgeSettings};
use seawall::{BoxError, Plain};
use tokio::time::{Instant, sleep};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    // Only an idempotent call is hedged.
    for (name, protocol) in [("plain", Plain::new()), ("hedged", Plain::new().idempotent())] {
        let attempts = Cell::new(0);
        let hedge =
            Hedge::new("search", HedgeSettings::default().delay(Duration::from_millis(20)))?;
        let mut search =
            ServiceBuilder::new().layer(hedge.layer(protocol)).service_fn(async |()| {
                attempts.set(attempts.get() + 1);
                sleep(Duration::from_millis(if attempts.get() % 50 == 0 { 200 } else { 2 })).await;
                Ok::<_, BoxError>(())
            });

        let mut slowest = Duration::ZERO;
        for _ in 0..200 {
            let began = Instant::now();
            search.call(()).await?;
            slowest = slowest.max(began.elapsed());
        }
        println!("{name}: 200 calls, {} attempts, the slowest {slowest:.0?}", attempts.get());
    }
    Ok(())
}
