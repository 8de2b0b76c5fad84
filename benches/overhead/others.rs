//! Successful calls through the layers that have no peer and no group of their own.

use std::time::Duration;

use http::Request;
use seawall::breaker::KeyedBreaker;
use seawall::bulkhead::Bulkhead;
use seawall::cache::{Cache, CacheSettings};
use seawall::http::{GrpcStatusLayer, HttpWrites, InboundLayer, Priorities, RespondLayer};
use seawall::mark::Marks;
use seawall::rate_limit::{AccessList, AccessSettings};
use seawall::shed::PriorityLayer;
use seawall::timeout::{Deadline, DeadlineSettings};
use seawall::{BoxError, KeyBy, Plain, Registry, Seawall};
use tower::{Layer, Service, ServiceExt};

use crate::backend::{Backend, Body};
use crate::harness::Contender;
use crate::harness::Role::{Floor, Ours};
use crate::layers::number;
use crate::stacks::post;

pub(crate) const GROUPS: &[crate::Group] =
    &[("Other layers", plain), ("Other layers, over HTTP", http)];

const HOUR: Duration = Duration::from_secs(3600);

fn ours(name: &'static str, service: impl Service<u64> + Clone + Sync + 'static) -> Contender {
    Contender::service(Ours, name, service, number)
}

fn plain(backend: Backend) -> Vec<Contender> {
    let (plain, key) = (Plain::new(), |number: &u64| Some(number % 100));
    let deadline = Deadline::new("bench", DeadlineSettings::default().total(HOUR)).unwrap();
    let denied = AccessSettings::default().key(KeyBy::Path).deny_keys(vec!["other".into()]);
    let access = AccessList::new("bench", denied, key).unwrap();
    let breakers = KeyedBreaker::new("bench", Default::default(), key).unwrap();
    let bulkhead = Bulkhead::new("bench", Default::default()).unwrap();
    let cache = Cache::new(&Registry::new(), "bench", CacheSettings::default().ttl(HOUR)).unwrap();
    let marks = Marks::new("bench", Default::default(), |_: &u64| Some(7)).unwrap();
    marks.mark(7, "for the benchmark");
    vec![
        ours("a deadline", deadline.layer(plain).layer(backend)),
        ours("an access list", access.layer().layer(backend)),
        ours("a breaker for each of 100 keys", breakers.layer(plain).layer(backend)),
        ours("a bulkhead with back pressure", bulkhead.layer(plain).back_pressure().layer(backend)),
        ours("a cache miss", cache.layer(plain, |&it: &u64| Some(it)).layer(backend)),
        ours("a diverted key", marks.divert(plain, backend).layer(crate::refusals::failing())),
    ]
}

fn http(backend: Backend) -> Vec<Contender> {
    let folder = tempfile::tempdir().unwrap();
    let rules = format!(
        "check.bench = {{ max_body = '64KiB', content_types = 'application/json' }}
        write_behind.bench.file = {:?}",
        folder.path().join("queue")
    );
    let wall = Seawall::from_toml(rules).unwrap();
    let queue = tokio::runtime::Handle::current().block_on(wall.write_behind("bench")).unwrap();
    let direct = queue.wrap(HttpWrites::new(), backend);
    let boxing = ServiceExt::<Request<Body>>::map_err(backend, BoxError::from);
    let priorities = PriorityLayer::new(Priorities::new(Default::default()).unwrap());
    vec![
        Contender::service(Ours, "respond", RespondLayer::new().layer(backend), post),
        Contender::service(Ours, "inbound", InboundLayer.layer(backend), post),
        Contender::service(Ours, "priority", priorities.layer(backend), post),
        Contender::service(Ours, "gRPC status", GrpcStatusLayer.layer(boxing), post),
        Contender::service(Ours, "a body's check", wall.check("bench").1.layer(backend), post),
        Contender::judged(
            Ours,
            "write-behind, direct",
            direct,
            move |it| (&folder, post(it)).1,
            |it| it.as_ref().is_ok_and(|response| response.status() == 200),
        ),
        Contender::service(Floor, "floor: making the request", backend, post),
    ]
}
