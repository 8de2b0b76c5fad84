//! Calls that fail inside a layer, which then has more to do than on a success.

use seawall::cache::{Cache, CacheSettings};
use seawall::fallback::Fallback;
use seawall::{Plain, Registry};
use tower::Layer;
use tower_resilience as peer;

use crate::backend::Backend;
use crate::harness::Contender;
use crate::harness::Role::{Floor, Ours, Peer};
use crate::layers::{number, our_retry};
use crate::refusals::{after, failing};

pub(crate) const GROUPS: &[crate::Group] =
    &[("Failure, with a fallback", fallback), ("Failure, other layers", others)];

fn fallback(_: Backend) -> Vec<Contender> {
    let ours = Fallback::value("bench", 0u64).layer(Plain::new().idempotent());
    let theirs = peer::fallback::FallbackLayer::<u64, u64, std::io::Error>::value(0);
    vec![
        Contender::service(Ours, "Seawall", ours.layer(failing()), number),
        Contender::service(Peer, "tower-resilience", theirs.layer(failing()), number),
    ]
}

fn others(backend: Backend) -> Vec<Contender> {
    let cache = Cache::new(&Registry::new(), "bench", CacheSettings::default()).unwrap();
    let cache = cache.layer(Plain::new(), |key: &u64| Some(key % 1000));
    after(1000, cache.layer(backend));
    let spent = after(20, our_retry().layer(failing()));
    vec![
        Contender::service(Ours, "a stale answer", cache.layer(failing()), number),
        Contender::judged(Ours, "a retry with no budget", spent, number, Result::is_err),
        Contender::judged(Floor, "floor: the failure", failing(), number, Result::is_err),
    ]
}
