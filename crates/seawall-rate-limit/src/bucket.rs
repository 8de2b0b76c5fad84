//! The token bucket as one number: the time at which it is full again.

#[cfg(test)]
use loom::sync::atomic::AtomicU64;
#[cfg(not(test))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use seawall_core::Rate;
use seawall_core::time::{Tick, nanos};

const CENTURY: u64 = 100 * 365 * 86_400 * 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bucket {
    /// Nanoseconds a token, rounded up so that the rate is never exceeded.
    interval: u64,
    /// Nanoseconds from empty to full.
    depth: u64,
}

impl Bucket {
    pub(crate) fn new(rate: Rate, burst: u32) -> Option<Bucket> {
        let interval = nanos(rate.period).div_ceil(rate.count.into());
        let depth = interval.checked_mul(burst.into()).filter(|&depth| depth <= CENTURY)?;
        Some(Bucket { interval, depth })
    }

    /// The new `full_at` after taking a token, or how long until there is one.
    #[inline]
    pub(crate) fn take(self, full_at: Tick, now: Tick) -> Result<Tick, Duration> {
        let later = full_at.max(now).0 + self.interval;
        match later.saturating_sub(now.0 + self.depth) {
            0 => Ok(Tick(later)),
            short => Err(Duration::from_nanos(short)),
        }
    }

    pub(crate) fn refund(self, full_at: Tick) -> Tick {
        Tick(full_at.0.saturating_sub(self.interval))
    }
}

/// A bucket that many threads draw from.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct SharedBucket {
    full_at: AtomicU64,
    bucket: Bucket,
}

impl SharedBucket {
    pub(crate) fn new(bucket: Bucket) -> SharedBucket {
        SharedBucket { full_at: AtomicU64::new(0), bucket }
    }

    #[inline]
    pub(crate) fn take(&self, now: Tick) -> Result<(), Duration> {
        let mut seen = self.full_at.load(Relaxed);
        loop {
            let later = self.bucket.take(Tick(seen), now)?;
            match self.full_at.compare_exchange_weak(seen, later.0, Relaxed, Relaxed) {
                Ok(_) => return Ok(()),
                Err(newer) => seen = newer,
            }
        }
    }

    pub(crate) fn refund(&self) {
        self.full_at.fetch_sub(self.bucket.interval, Relaxed);
    }
}

#[cfg(test)]
mod model {
    use loom::sync::Arc;

    use super::*;

    #[test]
    fn racing_threads_get_exactly_the_burst() {
        loom::model(|| {
            let bucket = Arc::new(SharedBucket::new(Bucket::new(Rate::per_hour(1), 2).unwrap()));
            let take = |bucket: Arc<SharedBucket>| bucket.take(Tick(1 << 50)).is_ok();
            let spawn = |bucket| loom::thread::spawn(move || take(bucket));
            let others = [spawn(bucket.clone()), spawn(bucket.clone())];
            let mine = take(bucket);
            let results = others.map(|other| other.join().unwrap()).into_iter().chain([mine]);
            assert_eq!(results.filter(|&admitted| admitted).count(), 2);
        });
    }
}
