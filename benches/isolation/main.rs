//! What a dependency that blocks for 5 s on every call does to its neighbour, on real threads.
//!
//! Both share a runtime of two workers. Calls arrive on schedule from a thread outside it, and
//! latency counts from each arrival.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use seawall::isolate::{Isolate, Pool};
use seawall::{BoxError, Plain};
use seawall_sim::{Backend, Scenario};
use tokio::runtime::Builder;
use tokio::time::Instant;
use tower::util::BoxCloneService;
use tower::{Layer, ServiceExt, service_fn};

const BLOCKS_FOR: Duration = Duration::from_secs(5);
/// Each of the two gets 200 calls a second, for 6 s.
const INTERVAL: Duration = Duration::from_millis(5);
const CALLS: u32 = 1200;

/// A call to the dependency. It stops blocking once the run is over, or an unprotected run would
/// take an hour to drain.
#[derive(Clone, Default)]
struct Work {
    is_over: Arc<AtomicBool>,
}

impl Work {
    fn block(self) -> Result<(), BoxError> {
        if !self.is_over.load(Relaxed) {
            thread::sleep(BLOCKS_FOR);
        }
        Ok(())
    }
}

type Dependency = BoxCloneService<Work, (), BoxError>;

/// The neighbour's median and 99th percentile.
fn run(dependency: Dependency) -> [Duration; 2] {
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    let (neighbour, work) = (Backend::new(&Scenario::calm(), 1), Work::default());
    let (start, mut calls) = (Instant::now(), Vec::new());
    for number in 0..CALLS {
        thread::sleep((start + INTERVAL * number).saturating_duration_since(Instant::now()));
        runtime.spawn(dependency.clone().oneshot(work.clone()));
        let (neighbour, arrived) = (neighbour.clone(), Instant::now());
        calls.push(runtime.spawn(async move {
            neighbour.work().await;
            arrived.elapsed()
        }));
    }
    work.is_over.store(true, Relaxed);
    let mut latencies: Vec<_> = calls.into_iter().map(|it| runtime.block_on(it).unwrap()).collect();
    runtime.shutdown_background();
    latencies.sort();
    [50, 99].map(|percent| latencies[latencies.len() * percent / 100])
}

fn main() {
    let inline = service_fn(async |work: Work| work.block());
    let pool = Pool::new("pool", Default::default()).unwrap();
    let isolate = Isolate::new("isolate", Default::default()).unwrap();
    // The last field says whether the neighbour's p99 must stay within 2x of normal.
    let cases = [
        ("healthy", Dependency::new(service_fn(async |_| Ok(()))), false),
        ("blocks, in a `Pool`", Dependency::new(pool.service(|it: Work, _| it.block())), true),
        (
            "blocks, in an `Isolate`",
            Dependency::new(isolate.layer(Plain::new()).layer(inline)),
            true,
        ),
        ("blocks, unprotected", Dependency::new(inline), false),
    ];

    println!("| The dependency | neighbour's p50, ms | p99, ms | p99 / normal |");
    println!("|---|--:|--:|--:|");
    let mut normal = None;
    let mut holds = true;
    for (name, dependency, is_judged) in cases {
        let [p50, p99] = run(dependency).map(|latency| latency.as_secs_f64() * 1000.0);
        let ratio = p99 / *normal.get_or_insert(p99);
        println!("| {name} | {p50:.1} | {p99:.1} | {ratio:.2}x |");
        holds &= !is_judged || ratio <= 2.0;
    }
    assert!(holds, "an isolated dependency more than doubled its neighbour's p99");
}
