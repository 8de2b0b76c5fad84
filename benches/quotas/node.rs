//! One process of the cluster. It offers calls at a steady rate, and prints what became of them.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use http::{Request, Response};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tower::ServiceExt;

use crate::cluster::{BURST, RATE};

/// Prints, for each call, when it was decided in microseconds of Unix time, its wait, and its status.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(url: &str, rate: u32, seconds: u32) {
    let limit = format!("rate_limit = {{ rate = '{RATE}/s', burst = {BURST}, shared = true }}");
    let wall = seawall::Seawall::from_toml(format!("redis.url = '{url}'\n[server.bench]\n{limit}"))
        .unwrap();
    let handler =
        tower::service_fn(async |_: Request<()>| Ok::<_, Infallible>(Response::new(String::new())));
    let (service, start) = (wall.server("bench").layer(handler), Instant::now());
    let (mut calls, mut lines) = (JoinSet::new(), Vec::new());
    for number in 0..rate * seconds {
        let due = start + Duration::from_secs(1) * number / rate;
        if due > Instant::now() {
            sleep_until(due).await;
        }
        let service = service.clone();
        calls.spawn(async {
            let began = Instant::now();
            let Ok(response) = service.oneshot(Request::new(())).await;
            (
                SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros(),
                began.elapsed().as_micros(),
                response.status(),
            )
        });
        lines.extend(std::iter::from_fn(|| calls.try_join_next()).map(Result::unwrap));
    }
    lines.extend(calls.join_all().await);
    let text: String = lines
        .iter()
        .map(|(at, wait, status)| format!("{at} {wait} {}\n", status.as_u16()))
        .collect();
    print!("{text}");
}
