//! Caches, shared calls, batches and switches.

use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use seawall::cache::{Cache, CacheSettings, Coalesce};
use seawall::switch::Switched;
use seawall::{BoxError, NoKeys, Plain, Registry, Seawall};
use tower::{Layer, Service, ServiceExt};
use tower_resilience_cache::CacheLayer as PeerCache;
use tower_resilience_coalesce::CoalesceLayer as PeerCoalesce;

use crate::backend::{Backend, Question};
use crate::harness::Role::{self, Floor, Ours, Peer};
use crate::harness::{Contender, succeed};
use crate::layers::{clock_floor, number};
use crate::stacks::get;

const HOUR: Duration = Duration::from_secs(3600);
const GROUP: usize = 16;

fn warmed<S: Service<u64>>(mut service: S, keys: u64) -> S {
    let warm = async {
        for key in 0..keys {
            succeed(service.ready().await.ok().unwrap().call(key)).await;
        }
    };
    tokio::runtime::Handle::current().block_on(warm);
    service
}

pub(crate) fn hit<const KEYS: u64>(backend: Backend) -> Vec<Contender> {
    let room = 2 * KEYS as u32;
    let settings = CacheSettings::default().ttl(HOUR).max_entries(room);
    let ours = Cache::new(&Registry::new(), "bench", settings).unwrap();
    let ours = ours.layer(Plain::new(), |key: &u64| Some(*key)).layer(backend);
    let theirs =
        PeerCache::builder().max_size(room as usize).ttl(HOUR).key_extractor(|key: &u64| *key);
    let theirs = theirs.build().unwrap().layer(backend);
    let scattered = |number: u64| number.wrapping_mul(0x9e37_79b9) % KEYS;
    vec![
        Contender::service(Ours, "Seawall", warmed(ours, KEYS), scattered),
        Contender::service(Peer, "tower-resilience", warmed(theirs, KEYS), scattered),
        clock_floor("floor: a clock read", 1, Backend { pending: false }),
    ]
}

/// The peer shares only errors that are `Clone`.
fn cloneable(
    backend: Backend,
) -> impl Service<u64, Response = u64, Error = &'static str, Future: Send> + Clone + Sync {
    ServiceExt::<u64>::map_err(backend, |_| "failed")
}

fn our_coalesce(backend: Backend) -> impl Service<u64> + Clone + Sync {
    let coalesce = Coalesce::new("bench", Default::default()).unwrap();
    coalesce.layer(Plain::new(), |key: &u64| Some(*key)).layer(cloneable(backend))
}

pub(crate) fn leader(backend: Backend) -> Vec<Contender> {
    let theirs = PeerCoalesce::new(|key: &u64| *key).layer(cloneable(backend));
    vec![
        Contender::service(Ours, "Seawall", our_coalesce(backend), number),
        Contender::service(Peer, "tower-resilience", theirs, number),
    ]
}

/// Times [`GROUP`] calls at once. Each is polled once, and then in turn until it is done.
fn together<S>(role: Role, name: &'static str, service: S, key: fn(u64, usize) -> u64) -> Contender
where
    S: Service<u64> + Clone + Sync + 'static,
{
    Contender::of(role, name, async move |number| {
        let mut calls = pin!(Vec::with_capacity(GROUP));
        poll_fn(|cx| {
            for index in 0..GROUP {
                let mut service = black_box(&service).clone();
                assert!(service.poll_ready(cx).is_ready());
                let mut call = Box::pin(service.call(key(number, index)));
                if call.as_mut().poll(cx).is_pending() {
                    calls.push(call);
                }
            }
            Poll::Ready(())
        })
        .await;
        for call in calls.drain(..) {
            succeed(call).await;
        }
    })
}

pub(crate) fn followers(_: Backend) -> Vec<Contender> {
    let backend = Backend { pending: true };
    let theirs = PeerCoalesce::new(|key: &u64| *key).layer(cloneable(backend));
    vec![
        together(Ours, "Seawall", our_coalesce(backend), |number, _| number),
        together(Peer, "tower-resilience", theirs, |number, _| number),
        together(Floor, "floor: 16 bare calls", backend, |number, _| number),
    ]
}

pub(crate) fn batch(_: Backend) -> Vec<Contender> {
    let wall = Seawall::from_toml(format!("batch.bench.size = {GROUP}")).unwrap();
    let bulk =
        async |keys: Vec<u64>| Ok::<_, BoxError>(keys.into_iter().map(|key| (key, u64::answer())));
    let service = wall.batch::<u64, u64>("bench").function(bulk);
    vec![together(Ours, "Seawall", service, |number, index| number * 16 + index as u64)]
}

pub(crate) fn others(backend: Backend) -> Vec<Contender> {
    let rules = "switch.auto.pressure = 'high'\ngray.v2.share = '50%'\n\
                 cache.values.ttl = '1h'\nclient.cached.cache.ttl = '1h'\nclient.merged.coalesce = true";
    let wall = Seawall::from_toml(rules).unwrap();
    let switched = |name| Switched::new(wall.switch(name)).layer().layer(backend);
    let values = wall.value_cache::<u64, u64>("values");
    vec![
        Contender::service(Ours, "a switch", switched("plain"), number),
        Contender::service(Ours, "an automatic switch", switched("auto"), number),
        Contender::service(
            Ours,
            "gray routing",
            wall.gray("v2").layer(NoKeys, backend).layer(backend),
            number,
        ),
        Contender::of(Ours, "a hit in `Cache::get`", async move |number| {
            succeed(values.get(number % 1000, || { backend }.call(number))).await;
        }),
        Contender::service(Ours, "a hit in `client`", wall.client("cached").layer(backend), get),
        Contender::service(Ours, "a leader in `client`", wall.client("merged").layer(backend), get),
    ]
}
