//! What each waiter in a queue costs, when there are few and when there are very many.

use std::convert::Infallible;
use std::time::Duration;

use cpu_time::ThreadTime;
use futures_util::FutureExt;
use seawall::bulkhead::{Bulkhead, BulkheadSettings};
use seawall::cache::Coalesce;
use seawall::rate_limit::{RateLimit, RateLimitSettings};
use seawall::timeout::{Timeout, TimeoutSettings};
use seawall::{Plain, Rate};
use tokio::task::JoinSet;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::refusals::hanging;

pub(crate) const TITLE: &str = "Waiters, CPU ns each";
const CALLS: u32 = 100_000;
const HOUR: Duration = Duration::from_secs(3600);

/// Makes all the calls as tasks, `at_once` at a time. The clock is paused, so waiting is free.
fn nanos<S>(service: S, at_once: u32) -> f64
where
    S: Service<u64, Future: Send, Response: Send, Error: Send> + Clone + Send + 'static,
{
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let began = ThreadTime::now();
        for _ in 0..CALLS / at_once {
            let calls: JoinSet<_> = (0..at_once).map(|_| service.clone().oneshot(1)).collect();
            assert!(calls.join_all().await.iter().all(Result::is_ok));
        }
        began.elapsed().as_nanos() as f64 / f64::from(CALLS)
    })
}

fn expecting_errors<S>(
    service: S,
) -> impl Service<u64, Future: Send, Response = (), Error = ()> + Clone
where
    S: Service<u64, Future: Send + 'static> + Clone,
{
    service_fn(move |number| {
        // Both timeouts are always ready.
        service.clone().call(number).map(|result| result.err().map(drop).ok_or(()))
    })
}

macro_rules! row {
    ($name:literal, $service:expr) => {
        let best = |at_once| (0..5).map(|_| nanos($service, at_once)).fold(f64::MAX, f64::min);
        println!("| {} | {:.0} | {:.0} |", $name, best(10), best(CALLS));
    };
}

pub(crate) fn compare() {
    let backend = service_fn(async |number: u64| {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok::<_, Infallible>(number)
    });
    let bulkhead =
        || Bulkhead::new("bench", BulkheadSettings::default().limit(1).queue(CALLS).wait(HOUR));
    let limit = || [RateLimitSettings::new(Rate::per_second(1000)).burst(1).wait(HOUR)];
    let peer = || tower_resilience::bulkhead::BulkheadLayer::builder().max_concurrent_calls(1);
    let coalesce = || Coalesce::new("bench", Default::default()).unwrap();

    println!("\n| {TITLE} | 10 waiters | 100,000 |\n|---|--:|--:|");
    row!("floor: a task that sleeps", backend);
    row!("bulkhead", bulkhead().unwrap().layer(Plain::new()).layer(backend));
    row!("tower's limit, whose wait has no end", tower::limit::ConcurrencyLimit::new(backend, 1));
    row!(
        "tower-resilience's bulkhead",
        peer().max_wait_duration(HOUR).build().unwrap().layer(backend)
    );
    row!(
        "rate limit",
        RateLimit::new("bench", limit()).unwrap().layer(Plain::new()).layer(backend)
    );
    let cut = TimeoutSettings::default().attempt(Duration::from_millis(1));
    let cut = || Timeout::new("bench", cut.clone()).unwrap().layer(Plain::new());
    row!("a timeout that strikes", expecting_errors(cut().layer(hanging())));
    row!(
        "tower's timeout that strikes",
        expecting_errors(tower::timeout::Timeout::new(hanging(), Duration::from_millis(1)))
    );
    row!("coalescing", coalesce().layer(Plain::new(), |key: &u64| Some(*key)).layer(backend));
}
