//! Calls that stay far longer than the rest, such as uploads, long polls and hung handlers.
//!
//! The limit is worked out from calls that end. These would take its places and leave none to
//! measure, so they are counted on top of it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::time::Tick;

pub(crate) const SHORTEST_STAY: Duration = Duration::from_secs(1);
const LATENCIES: f64 = 10.0;

/// A census: of the calls that were inside at one moment, how many still are a while later.
#[derive(Debug, Default)]
pub(crate) struct Lingering {
    taken_at: AtomicU64,
    /// The calls of that moment that have not ended.
    left: AtomicU32,
    count: AtomicU32,
}

impl Lingering {
    pub(crate) fn count(&self) -> u32 {
        self.count.load(Relaxed)
    }

    #[inline]
    pub(crate) fn note_end(&self, began: Tick) {
        if began.0 <= self.taken_at.load(Relaxed) {
            let _ = self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        }
    }

    /// Counts every call that is inside as lingering, without waiting to see.
    pub(crate) fn write_off(&self, now: Tick, inside: u32) {
        self.take_census(now, inside);
        self.count.store(inside, Relaxed);
    }

    fn take_census(&self, now: Tick, inside: u32) {
        self.taken_at.store(now.0, Relaxed);
        self.left.store(inside, Relaxed);
    }

    /// `latency` is the recent mean, in seconds. Callers must take turns.
    pub(crate) fn update(&self, now: Tick, inside: u32, latency: f64) -> u32 {
        let stay = SHORTEST_STAY.max(Duration::from_secs_f64(LATENCIES * latency));
        let mut count = self.left.load(Relaxed).min(inside);
        if now >= Tick(self.taken_at.load(Relaxed)) + stay {
            self.take_census(now, inside);
        } else {
            count = count.min(self.count());
        }
        self.count.store(count, Relaxed);
        count
    }
}
