//! Fault injection on a call that it spares, and a trip to another thread and back.

use std::io;
use std::sync::LazyLock;

use seawall::chaos::{Chaos, ChaosSettings, OptIn};
use seawall::isolate::{Isolate, Pool, PoolSettings};
use seawall::{Percent, Plain};
use seawall_core::admit::AdmitLayer;
use tokio::runtime::{Builder, Runtime};
use tower::Layer;
use tower_resilience_chaos::ChaosLayer;
use tower_resilience_executor::ExecutorLayer;

use crate::backend::Backend;
use crate::harness::Role::{Floor, Ours, Peer};
use crate::harness::{Contender, succeed};
use crate::layers::number;

pub(crate) const GROUPS: &[crate::Group] = &[
    ("Fault injection", chaos),
    ("Isolation, own runtime", isolate),
    ("Isolation, blocking pool", pool),
];

/// A share that makes every call draw, and strikes none.
const NEXT_TO_NEVER: f64 = 1e-15;

fn chaos(backend: Backend) -> Vec<Contender> {
    let fault = ChaosSettings::default().error(true).share(Percent(NEXT_TO_NEVER * 100.0));
    let ours = Chaos::new(OptIn::allow_faults(), "bench", [fault]).unwrap().layer(Plain::new());
    let off = AdmitLayer::new(None::<Chaos>, Plain::new());
    let theirs = ChaosLayer::builder()
        .error_rate(NEXT_TO_NEVER)
        .error_fn(|_: &u64| io::Error::other("injected"))
        .seed(0)
        .build();
    vec![
        Contender::service(Ours, "Seawall", ours.layer(backend), number),
        Contender::service(Peer, "tower-resilience", theirs.layer(backend), number),
        Contender::service(Floor, "Seawall, turned off", off.layer(backend), number),
    ]
}

fn isolate(backend: Backend) -> Vec<Contender> {
    static OTHER: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
    });

    let ours = Isolate::new("bench", Default::default()).unwrap().layer(Plain::new());
    let theirs = ExecutorLayer::new(OTHER.handle().clone());
    vec![
        Contender::service(Ours, "Seawall", ours.layer(backend), number),
        Contender::service(Peer, "tower-resilience, unbounded", theirs.layer(backend), number),
        Contender::of(Floor, "floor: a task on another runtime", async move |number: u64| {
            succeed(OTHER.spawn(tower::ServiceExt::oneshot(backend, number))).await
        }),
    ]
}

fn pool(_: Backend) -> Vec<Contender> {
    let pool = Pool::new("bench", PoolSettings::default()).unwrap();
    let ours = pool.service(|number: u64, _| io::Result::Ok(number));
    vec![
        Contender::service(Ours, "Seawall", ours, number),
        Contender::of(Floor, "floor: tokio's spawn_blocking", async |number| {
            succeed(tokio::task::spawn_blocking(move || number)).await
        }),
    ]
}
