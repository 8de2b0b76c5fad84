//! The load generator.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout_at};

const PATIENCE: Duration = Duration::from_millis(250);
const WARM_UP: Duration = Duration::from_secs(5);
const JUDGED: Duration = Duration::from_secs(15);

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn succeeds(client: &reqwest::Client, url: &str) -> bool {
    let Ok(response) = client.get(url).send().await else { return false };
    response.status().is_success() & response.bytes().await.is_ok()
}

/// The calls a second that so many `callers` get by waiting for each answer.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn capacity(url: &str, callers: u32) -> f64 {
    let (end, mut tasks) = (Instant::now() + WARM_UP, JoinSet::new());
    for _ in 0..callers {
        let (client, url) = (client(), url.to_owned());
        tasks.spawn(async move {
            let mut served = 0;
            while Instant::now() < end {
                served += u32::from(succeeds(&client, &url).await);
            }
            served
        });
    }
    f64::from(tasks.join_all().await.into_iter().sum::<u32>()) / WARM_UP.as_secs_f64()
}

/// Poisson arrivals at `rate`. Returns the answers in time a second and their p99, both measured
/// from when each request should have been sent.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn open_loop(url: &str, rate: f64) -> (f64, Duration) {
    let (client, start, mut random) = (client(), Instant::now(), fastrand::Rng::with_seed(1));
    let (mut due, mut calls) = (start, JoinSet::new());
    while due < start + WARM_UP + JUDGED {
        sleep_until(due).await;
        let (client, url, is_judged) = (client.clone(), url.to_owned(), due >= start + WARM_UP);
        calls.spawn(async move {
            let is_served = timeout_at(due + PATIENCE, succeeds(&client, &url)).await == Ok(true);
            Some(due.elapsed()).filter(|&took| is_judged && is_served && took <= PATIENCE)
        });
        due += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / rate);
    }
    let mut latencies: Vec<_> = calls.join_all().await.into_iter().flatten().collect();
    latencies.sort();
    let p99 = latencies.get(latencies.len() * 99 / 100).copied().unwrap_or_default();
    (latencies.len() as f64 / JUDGED.as_secs_f64(), p99)
}
