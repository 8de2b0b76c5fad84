//! A breaker stops calling a dead dependency, and finds out by itself when it is back.

use std::time::Duration;

use seawall::breaker::{Breaker, BreakerSettings};
use seawall::{BoxError, Plain};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let breaker = Breaker::new("mail", BreakerSettings::default().consecutive_failures(3))?;
    let mut mail = ServiceBuilder::new()
        .layer(breaker.layer(Plain::new()))
        .service_fn(async |is_up: bool| if is_up { Ok("sent") } else { Err("connection refused") });

    for _ in 0..4 {
        println!(
            "{}, and the breaker is {:?}",
            mail.call(false).await.unwrap_err(),
            breaker.state()
        );
    }
    tokio::time::sleep(Duration::from_secs(1)).await;
    println!("{}, and the breaker is {:?}", mail.call(true).await?, breaker.state());
    Ok(())
}
