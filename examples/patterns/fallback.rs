//! Any async function, protected by name, with a fallback and a report of what happened.

use seawall::{BoxError, Seawall};

async fn exchange_rate(_currency: &str) -> std::io::Result<f64> {
    Err(std::io::ErrorKind::ConnectionReset.into())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let rates = Seawall::new().client("rates");
    let (rate, report) = seawall::report(async {
        rates.run_idempotent(|| exchange_rate("EUR")).fallback(|_| async { Ok(1.1) }).await
    })
    .await;
    println!("the rate is {}: {report:#?}", rate?);
    Ok(())
}
