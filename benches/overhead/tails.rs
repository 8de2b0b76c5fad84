//! The adaptive timeout and hedging, on calls that are quick enough to need neither.

use std::cell::Cell;
use std::time::Duration;

use seawall::Plain;
use seawall::hedge::{Hedge, HedgeLayer, HedgeSettings};
use seawall::timeout::{AdaptiveSettings, Timeout, TimeoutSettings};
use tower::{Layer, ServiceExt};
use tower_resilience as peer;

use crate::backend::Backend;
use crate::harness::Role::{Floor, Ours, Peer};
use crate::harness::{Contender, succeed};
use crate::layers::{clock_floor, number, our_timeout};

pub(crate) const GROUPS: &[crate::Group] = &[("Adaptive timeout", adaptive), ("Hedging", hedge)];

const TEN_SECONDS: Duration = Duration::from_secs(10);

fn two_reads(backend: Backend) -> Contender {
    clock_floor("floor: two clock reads, if pending", 2 * u32::from(backend.pending), backend)
}

/// Neither tower nor tower-resilience has one.
fn adaptive(backend: Backend) -> Vec<Contender> {
    // A thread that is descheduled must not time out.
    let settings =
        TimeoutSettings::default().attempt(AdaptiveSettings::default().floor(TEN_SECONDS));
    let ours = Timeout::new("bench", settings).unwrap().layer(Plain::new());
    vec![
        Contender::service(Ours, "Seawall", ours.layer(backend), number),
        Contender::service(Floor, "Seawall's fixed timeout", our_timeout().layer(backend), number),
        two_reads(backend),
    ]
}

#[derive(Clone)]
struct Always;

impl tower::hedge::Policy<u64> for Always {
    fn clone_request(&self, request: &u64) -> Option<u64> {
        Some(*request)
    }

    fn can_retry(&self, _: &u64) -> bool {
        true
    }
}

type Slot = Cell<Option<Box<tower::hedge::Hedge<Backend, Always>>>>;

fn hedge(backend: Backend) -> Vec<Contender> {
    let ours = |settings| {
        Hedge::new("bench", settings).unwrap().layer(Plain::new().idempotent()).layer(backend)
    };
    // tower's is not `Clone`, so each thread has its own, and they share no histogram.
    thread_local! {
        static TOWER: [Slot; 2] =
            const { [const { Cell::new(None) }; 2] };
    }
    let tower = async move |number: u64| {
        let slot = usize::from(backend.pending);
        let new = || Box::new(tower::hedge::Hedge::new(backend, Always, 20, 0.95, TEN_SECONDS));
        let mut service = TOWER.with(|it| it[slot].take()).unwrap_or_else(new);
        succeed((&mut service).oneshot(number)).await;
        TOWER.with(|it| it[slot].set(Some(service)));
    };
    // It needs an error that is `Clone`.
    let cloneable = ServiceExt::<u64>::map_err(backend, |error: std::io::Error| error.kind());
    let theirs = peer::hedge::HedgeLayer::builder().delay(TEN_SECONDS).build().layer(cloneable);
    let fixed = HedgeSettings::default().delay(TEN_SECONDS);
    vec![
        Contender::service(Ours, "Seawall, percentile", ours(HedgeSettings::default()), number),
        Contender::service(Ours, "Seawall, fixed delay", ours(fixed), number),
        Contender::of(Peer, "tower, percentile", tower),
        Contender::service(Peer, "tower-resilience, fixed delay", theirs, number),
        Contender::service(
            Floor,
            "Seawall, off",
            HedgeLayer::<Plain>::off().layer(backend),
            number,
        ),
        two_reads(backend),
    ]
}
