//! Calls that are refused, which is most of them during an incident.

mod unpeered;

use std::future::{Pending, Ready, pending, ready};
use std::io;
use std::time::Duration;

use seawall::breaker::Breaker;
use seawall::bulkhead::{Bulkhead, BulkheadSettings};
use seawall::guard::Guard;
use seawall::rate_limit::{RateLimit, RateLimitSettings};
use seawall::{Plain, Rate, Registry, Seawall, Status};
use seawall_testkit::{poll_once, started};
use tower::util::ServiceFn;
use tower::{Layer, Service, ServiceExt, service_fn};
use tower_resilience as peer;

use crate::Group;
use crate::backend::Backend;
use crate::harness::Contender;
use crate::harness::Role::{self, Ours, Peer};
use crate::layers::number;
use crate::stacks::get;

pub(crate) const GROUPS: &[Group] = &[
    ("Refused by an open breaker", breaker),
    ("Refused by a full bulkhead", bulkhead),
    ("Refused by a rate limit", rate_limit),
    ("Refused for the request", unpeered::requests),
    ("Refused for the dependency", unpeered::dependencies),
    ("Refused for load", unpeered::load),
    ("Refused, other interfaces", others),
];

const HOUR: Duration = Duration::from_secs(3600);

type Giving<F> = ServiceFn<fn(u64) -> F>;

pub(crate) fn failing() -> Giving<Ready<io::Result<u64>>> {
    service_fn(|_| ready(Err(io::ErrorKind::Other.into())))
}

pub(crate) fn hanging() -> Giving<Pending<io::Result<u64>>> {
    service_fn(|_| pending())
}

fn refusing<S: Service<u64> + Clone + Sync + 'static>(
    role: Role,
    name: &'static str,
    service: S,
) -> Contender {
    Contender::judged(role, name, service, number, Result::is_err)
}

/// `service` after it has had `calls` calls, whatever became of them.
pub(crate) fn after<S: Service<u64> + Clone>(calls: u64, service: S) -> S {
    for number in 0..calls {
        let mut call = Box::pin(tokio::task::unconstrained(service.clone().oneshot(number)));
        while poll_once(&mut call).is_pending() {}
    }
    service
}

fn breaker(_: Backend) -> Vec<Contender> {
    let failing = failing();
    let settings = seawall::breaker::BreakerSettings::default().open_for(HOUR).max_open_for(HOUR);
    let ours = Breaker::new("bench", settings).unwrap().layer(Plain::new());
    let theirs = peer::circuitbreaker::CircuitBreakerLayer::builder().wait_duration_in_open(HOUR);
    vec![
        refusing(Ours, "Seawall", after(200, ours.layer(failing))),
        refusing(Peer, "tower-resilience", after(200, theirs.build().unwrap().layer(failing))),
    ]
}

/// `service` with its one place taken for good.
fn full<S: Service<u64> + Clone>(service: S) -> S {
    std::mem::forget(started(service.clone().oneshot(0)));
    service
}

fn bulkhead(_: Backend) -> Vec<Contender> {
    let hanging = hanging();
    let ours = Bulkhead::new("bench", BulkheadSettings::default().limit(1).queue(0)).unwrap();
    let tower = tower::load_shed::LoadShed::new(tower::limit::ConcurrencyLimit::new(hanging, 1));
    let theirs =
        peer::bulkhead::BulkheadLayer::builder().max_concurrent_calls(1).reject_when_full();
    vec![
        refusing(Ours, "Seawall", full(ours.layer(Plain::new()).layer(hanging))),
        refusing(Peer, "tower limit + load shed", full(tower)),
        refusing(Peer, "tower-resilience", full(theirs.build().unwrap().layer(hanging))),
    ]
}

fn rate_limit(backend: Backend) -> Vec<Contender> {
    let ours = RateLimit::new("bench", [RateLimitSettings::new(Rate::per_hour(1))]).unwrap();
    let theirs = peer::ratelimiter::RateLimiterLayer::builder().limit_for_period(1);
    let theirs = theirs.refresh_period(HOUR).timeout_duration(Duration::ZERO).build().unwrap();
    vec![
        refusing(Ours, "Seawall", after(1, ours.layer(Plain::new()).layer(backend))),
        refusing(Peer, "tower-resilience", after(1, theirs.layer(backend))),
    ]
}

fn others(backend: Backend) -> Vec<Contender> {
    let registry = Registry::new();
    registry.resource("down").set_override(Status::down("for the benchmark"), None);
    let rules = "client.open.breaker.force = 'open'
        server.off.switch.off = '/*'
        switch.off.mode = 'off'";
    let wall = Seawall::from_toml(rules).unwrap();
    let client = wall.client("open");
    vec![
        refusing(Ours, "a guard", Guard::all(&registry, ["down"]).layer().layer(backend)),
        Contender::judged(Ours, "`client`", client.layer(backend), get, Result::is_err),
        Contender::judged(
            Ours,
            "`server`, with its response",
            wall.server("off").layer(backend),
            get,
            |it| it.as_ref().is_ok_and(|response| response.status() == 503),
        ),
        Contender::of(Ours, "a protected function", async move |number| {
            assert!(client.run_idempotent(|| { backend }.call(number)).await.is_err());
        }),
    ]
}
