//! Successes, counted by each thread for itself so that a healthy call shares no write.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::meter::bump;
use seawall_core::time::{Tick, nanos};
use thread_local::ThreadLocal;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Own {
    count: AtomicU64,
    latest: AtomicU64,
    /// A moving average of the latency, in nanoseconds.
    usual: AtomicU64,
}

#[derive(Debug, Default)]
pub(crate) struct Successes(ThreadLocal<Own>);

impl Successes {
    /// Notes a success. It adds to the [`total`](Self::total) only if `counted`.
    #[inline]
    pub(crate) fn note(&self, now: Tick, latency: Duration, counted: bool) {
        let own = self.0.get_or_default();
        let (usual, latency) = (own.usual.load(Relaxed), nanos(latency));
        let is_first = own.latest.load(Relaxed) == 0;
        own.usual.store(if is_first { latency } else { usual - usual / 8 + latency / 8 }, Relaxed);
        own.latest.store(now.0.max(own.latest.load(Relaxed)), Relaxed);
        bump(&own.count, counted.into());
    }

    /// Takes back a good head whose body went on to fail.
    pub(crate) fn retract(&self) {
        bump(&self.0.get_or_default().count, u64::MAX);
    }

    /// This can fall, and a racing retraction can even make it negative.
    pub(crate) fn total(&self) -> i64 {
        self.0.iter().map(|own| own.count.load(Relaxed)).fold(0, u64::wrapping_add) as i64
    }

    /// When the latest success was, and the usual latency as of then.
    pub(crate) fn latest(&self) -> (Tick, Duration) {
        let each = self.0.iter().map(|own| (own.latest.load(Relaxed), own.usual.load(Relaxed)));
        let (latest, usual) = each.max().unwrap_or_default();
        (Tick(latest), Duration::from_nanos(usual))
    }
}
