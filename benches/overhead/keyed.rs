//! Rate limits by IP over HTTP, beside tower_governor.

use std::hint::black_box;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use axum::extract::ConnectInfo;
use http::{Request, Response};
use seawall::http::{HttpKeys, RespondLayer};
use seawall::rate_limit::{Algorithm, RateLimit, RateLimitSettings};
use seawall::{KeyBy, Plain, Rate};
use seawall_core::admit::{Admission, Policy};
use tower::Layer;
use tower_governor::GovernorLayer;
use tower_governor::governor::GovernorConfigBuilder;

use crate::backend::{Backend, SPARE};
use crate::harness::Contender;
use crate::harness::Role::{Floor, Ours, Peer};
use crate::layers::{BILLION, clock_floor};

/// A token each 10 ms, so that every key's state stays alive between its calls.
const INTERVAL: Duration = Duration::from_millis(10);

fn address<const KEYS: u64>(number: u64) -> IpAddr {
    // The multiplier is coprime to every key count, so this visits them all in a scattered order.
    IpAddr::from((0x0a00_0000 + (number.wrapping_mul(7919) % KEYS) as u32).to_be_bytes())
}

fn request<const KEYS: u64>(number: u64) -> Request<()> {
    let peer = ConnectInfo(SocketAddr::new(address::<KEYS>(number), 9));
    let mut request = SPARE.take().unwrap_or_default();
    match request.extensions_mut().get_mut() {
        Some(slot) => *slot = peer,
        None => drop(request.extensions_mut().insert(peer)),
    }
    request
}

fn ours(interval: Duration, burst: u32) -> RateLimit<HttpKeys> {
    let settings = RateLimitSettings::new(Rate::new(1, interval))
        .burst(burst)
        .key(KeyBy::Ip)
        .max_keys(2_000_000);
    RateLimit::keyed(seawall::Registry::new().server("bench"), [settings], HttpKeys::default())
        .unwrap()
}

macro_rules! governor {
    ($interval:expr, $burst:expr) => {
        GovernorLayer::<_, _, axum::body::Body>::new(
            GovernorConfigBuilder::default().period($interval).burst_size($burst).finish().unwrap(),
        )
    };
}

pub(crate) fn admitted<const KEYS: u64>(backend: Backend) -> Vec<Contender> {
    let (interval, burst) =
        if KEYS > 1 { (INTERVAL * 10_000, 1_000_000) } else { (INTERVAL, BILLION) };
    let (ours, theirs) = (ours(interval, burst), governor!(interval, burst).layer(backend));
    for number in 0..KEYS {
        black_box((
            ours.admit(&request::<KEYS>(number)),
            tower::Service::call(&mut theirs.clone(), request::<KEYS>(number)),
        ));
    }
    let is_ok =
        |result: &Result<Response<_>, _>| result.as_ref().is_ok_and(|it| it.status() == 200);
    vec![
        Contender::service(
            Ours,
            "Seawall",
            ours.layer(Plain::new()).layer(backend),
            request::<KEYS>,
        ),
        Contender::judged(Peer, "tower_governor", theirs, request::<KEYS>, is_ok),
        Contender::service(Floor, "the call alone", backend, request::<KEYS>),
        clock_floor("floor: a clock read", 1, backend),
    ]
}

pub(crate) fn refused(backend: Backend) -> Vec<Contender> {
    let hour = Duration::from_secs(3600);
    let (ours, mut theirs) = (ours(hour, 1), governor!(hour, 1).layer(backend));
    black_box((ours.admit(&request::<1>(0)), tower::Service::call(&mut theirs, request::<1>(0))));
    let ours = (RespondLayer::new(), ours.layer(Plain::new())).layer(backend);
    vec![
        Contender::judged(Ours, "Seawall", ours, request::<1>, |it| {
            it.as_ref().is_ok_and(|it| it.status() == 429)
        }),
        Contender::judged(Peer, "tower_governor", theirs, request::<1>, |it| {
            it.as_ref().is_ok_and(|it| it.status() == 429)
        }),
    ]
}

/// The decision for one of 10,000 addresses, with no request and no service.
pub(crate) fn bare(_: Backend) -> Vec<Contender> {
    #[derive(Clone)]
    struct Address;

    impl seawall::Keys<IpAddr> for Address {
        fn write_key(
            &self,
            address: &IpAddr,
            _: &KeyBy,
            _: Option<&str>,
            text: &mut seawall::KeyText,
        ) -> bool {
            text.push_address(*address, 64);
            true
        }

        fn caller(&self, address: &IpAddr) -> Option<IpAddr> {
            Some(seawall_core::key::caller_of(*address, 64))
        }
    }

    let ours = ours(INTERVAL * 10_000, 1_000_000).with_keys(Address);
    let quota = governor::Quota::with_period(INTERVAL * 10_000)
        .unwrap()
        .allow_burst(1_000_000.try_into().unwrap());
    let theirs = governor::RateLimiter::keyed(quota);
    vec![
        Contender::of(Ours, "Seawall", async move |n| {
            assert!(matches!(ours.admit(&address::<10_000>(n)), Admission::Go(_)))
        }),
        Contender::of(Peer, "governor", async move |n| {
            assert!(theirs.check_key(&address::<10_000>(n)).is_ok())
        }),
    ]
}

pub(crate) fn algorithms(backend: Backend) -> Vec<Contender> {
    let contender = |name, limits: Vec<RateLimitSettings>| {
        let limits =
            limits.into_iter().map(|limit| limit.rate(Rate::per_second(BILLION)).key(KeyBy::Ip));
        let limit = RateLimit::keyed("bench", limits, HttpKeys::default()).unwrap();
        Contender::service(Ours, name, limit.layer(Plain::new()).layer(backend), request::<10_000>)
    };
    let with = |algorithm| RateLimitSettings::default().algorithm(algorithm);
    vec![
        contender("fixed window, 10,000 keys", vec![with(Algorithm::FixedWindow)]),
        contender("sliding window", vec![with(Algorithm::SlidingWindow)]),
        contender("two token buckets", vec![with(Algorithm::TokenBucket); 2]),
        contender(
            "token bucket and concurrency",
            vec![with(Algorithm::TokenBucket).concurrency(9)],
        ),
    ]
}
