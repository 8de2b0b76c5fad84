//! A dependency serves ten calls a round and refuses the rest, so its client learns to send fewer.

use std::cell::Cell;
use std::time::Duration;

use http::{Request, Response};
use seawall::shed::{Throttle, ThrottleSettings};
use seawall::{BoxError, Http};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (throttle, sent) = (Throttle::new("search", ThrottleSettings::default())?, Cell::new(0));
    let mut search =
        ServiceBuilder::new().layer(throttle.layer(Http::new())).service_fn(async |_| {
            sent.set(sent.get() + 1);
            Response::builder().status(if sent.get() <= 10 { 200 } else { 429 }).body(String::new())
        });

    for _ in 0..5 {
        let mut served = 0;
        for _ in 0..100 {
            let answer = search.call(Request::new(String::new())).await;
            served += u32::from(answer.is_ok_and(|response| response.status().is_success()));
        }
        println!("100 calls: {} sent, {served} served", sent.take());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
