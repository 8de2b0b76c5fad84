//! Tokio's clock as a plain number.

use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::Instant;

pub use crate::timer::Timer;

/// The instant that ticks are counted around. A paused clock may stand before it.
static ANCHOR: LazyLock<Instant> = LazyLock::new(Instant::now);
const ANCHOR_TICK: u64 = 1 << 61;
/// Keeps `Instant` arithmetic in range on every platform.
const FARTHEST: Duration = Duration::from_secs(30 * 365 * 86_400);

/// A point on tokio's monotonic clock, in nanoseconds. It fits an atomic, and its arithmetic
/// saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub u64);

impl Tick {
    /// Before every reading of the clock.
    pub const ZERO: Tick = Tick(0);
    /// After every reading of the clock.
    pub const NEVER: Tick = Tick(u64::MAX);

    /// Reads the clock.
    #[inline]
    pub fn now() -> Tick {
        let (anchor, now) = (*ANCHOR, Instant::now());
        match now.checked_duration_since(anchor) {
            Some(after) => Tick(ANCHOR_TICK) + after,
            None => Tick(ANCHOR_TICK) - (anchor - now),
        }
    }

    /// The time from `earlier` to this tick, or zero if `earlier` is later.
    #[inline]
    pub fn since(self, earlier: Tick) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// The time until this tick, unless that never comes.
    #[inline]
    pub fn time_left(self) -> Option<Duration> {
        (self != Tick::NEVER).then(|| self.since(Tick::now()))
    }

    /// The same point as tokio names it, at most thirty years away.
    #[inline]
    pub fn instant(self) -> Instant {
        match self.0.checked_sub(ANCHOR_TICK) {
            Some(after) => *ANCHOR + Duration::from_nanos(after).min(FARTHEST),
            None => ANCHOR.checked_sub(Tick(ANCHOR_TICK).since(self)).unwrap_or(*ANCHOR),
        }
    }
}

/// A duration in nanoseconds, saturating.
#[inline]
pub fn nanos(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1_000_000_000).saturating_add(duration.subsec_nanos().into())
}

/// A time limit that changes while calls read it. Zero is the same as none.
#[derive(Debug, Default)]
pub struct LiveDuration(AtomicU64);

impl LiveDuration {
    /// The limit, if there is one.
    #[inline(always)]
    pub fn get(&self) -> Option<Duration> {
        let nanos = self.0.load(Relaxed);
        (nanos != 0).then(|| Duration::from_nanos(nanos))
    }

    /// Changes or removes the limit.
    pub fn set(&self, limit: Option<Duration>) {
        self.0.store(limit.map_or(0, nanos), Relaxed);
    }
}

impl Add<Duration> for Tick {
    type Output = Tick;

    #[inline]
    fn add(self, duration: Duration) -> Tick {
        Tick(self.0.saturating_add(nanos(duration)))
    }
}

impl Sub<Duration> for Tick {
    type Output = Tick;

    #[inline]
    fn sub(self, duration: Duration) -> Tick {
        Tick(self.0.saturating_sub(nanos(duration)))
    }
}
