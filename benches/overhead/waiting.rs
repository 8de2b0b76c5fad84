//! The CPU time of 10,000 identical calls that wait for one answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use cpu_time::ThreadTime;
use seawall::Plain;
use seawall::cache::Coalesce;
use tokio::task::JoinSet;
use tower::{Layer, Service, ServiceExt, service_fn};

pub(crate) const TITLE: &str = "Coalescing, CPU ms for 10,000 waiting calls";
const WAITS: [u64; 3] = [10, 100, 1000];

fn cpu_millis<S>(service: S) -> f64
where
    S: Service<u64, Future: Send + 'static, Response: Send + 'static, Error: Send + 'static>,
{
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(async move {
        let (mut service, mut calls, began) = (service, JoinSet::new(), ThreadTime::now());
        for _ in 0..10_000 {
            calls.spawn(tokio::task::unconstrained(service.ready()).await.ok().unwrap().call(1));
        }
        assert!(calls.join_all().await.iter().all(Result::is_ok));
        began.elapsed().as_secs_f64() * 1000.0
    })
}

pub(crate) fn compare() {
    let row = |millis| {
        let calls = Arc::new(AtomicU32::new(0));
        let counted = calls.clone();
        let backend = service_fn(move |key: u64| {
            counted.fetch_add(1, Relaxed);
            async move {
                tokio::time::sleep(Duration::from_millis(millis)).await;
                Ok::<_, &str>(key)
            }
        });
        let ours = Coalesce::new("bench", Default::default()).unwrap();
        let ours =
            cpu_millis(ours.layer(Plain::new(), |key: &u64| Some(*key)).layer(backend.clone()));
        let theirs = tower_resilience_coalesce::CoalesceLayer::new(|key: &u64| *key);
        let theirs = cpu_millis(theirs.layer(backend));
        assert_eq!(calls.load(Relaxed), 2, "each makes one call");
        println!("| {millis} ms | {ours:.1} | {theirs:.1} | **{:.1}x** |", theirs / ours);
    };
    println!("\n| {TITLE} | Seawall | tower-resilience | peer / Seawall |\n|---|--:|--:|--:|");
    WAITS.into_iter().for_each(row);
}
