//! A timeout finds a tight limit by itself, and raises it when every call has become slower.

use std::time::Duration;

use futures_util::future::join_all;
use seawall::timeout::{AdaptiveSettings, Timeout, TimeoutSettings};
use seawall::{BoxError, Plain};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let settings = TimeoutSettings::default().attempt(AdaptiveSettings::default());
    let timeout = Timeout::new("search", settings)?;
    let mut search =
        ServiceBuilder::new().layer(timeout.layer(Plain::new())).service_fn(async |millis| {
            tokio::time::sleep(Duration::from_millis(millis)).await;
            Ok::<_, BoxError>(())
        });

    for (millis, rounds) in [(10, 30), (100, 5)] {
        let mut cut = 0;
        for _ in 0..rounds {
            let results = join_all((0..20).map(|_| search.call(millis))).await;
            cut += results.iter().filter(|result| result.is_err()).count();
        }
        let limit = timeout.limit().unwrap_or_default();
        println!("{} calls of {millis} ms: {cut} cut, and the limit is {limit:.0?}", rounds * 20);
    }
    Ok(())
}
