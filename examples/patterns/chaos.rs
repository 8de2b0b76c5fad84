//! Injected faults show what a retry is worth: a fifth of all attempts fail, and few calls do.

use std::time::Duration;

use seawall::chaos::{Chaos, ChaosSettings, OptIn};
use seawall::retry::Retry;
use seawall::{BoxError, Percent, Plain};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let fault = ChaosSettings::default().share(Percent(20.0)).error(true).seed(7);
    let fault = fault.latency(Duration::from_millis(5));

    // Only an idempotent call is retried.
    for (title, protocol) in [("sent once", Plain::new()), ("retried", Plain::new().idempotent())] {
        // The same seed strikes the same attempts in both runs.
        let chaos = Chaos::new(OptIn::allow_faults(), "stock", [fault.clone()])?;
        let mut stock = ServiceBuilder::new()
            .layer(Retry::new("stock", Default::default())?.layer(protocol))
            .layer(chaos.layer(protocol))
            .service_fn(async |id: u32| Ok::<_, BoxError>(id));

        let mut failed = 0;
        for id in 0..40 {
            failed += u32::from(stock.call(id).await.is_err());
        }
        println!("{title}: {failed} of 40 calls failed");
    }
    Ok(())
}
