//! A bulkhead runs two reports at a time, lets one wait, and refuses the rest.

use std::time::Duration;

use futures_util::future::join_all;
use seawall::bulkhead::{Bulkhead, BulkheadSettings};
use seawall::{BoxError, Plain};
use tower::{Service, ServiceBuilder};

async fn report(number: u32) -> Result<String, BoxError> {
    tokio::time::sleep(Duration::from_millis(100)).await;
    Ok(format!("report {number} is done"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let bulkhead = Bulkhead::new("reports", BulkheadSettings::default().limit(2).queue(1))?;
    let mut reports = ServiceBuilder::new().layer(bulkhead.layer(Plain::new())).service_fn(report);

    for result in join_all((1..=5).map(|number| reports.call(number))).await {
        println!("{}", result.unwrap_or_else(|error| error.to_string()));
    }
    Ok(())
}
