//! Token and leaky buckets, as one number: the time at which the bucket is full again.

#[cfg(not(test))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

#[cfg(test)]
use loom::sync::atomic::AtomicU64;
use seawall_core::time::Tick;

use super::{Demand, Taken};
use crate::Quota;

/// A cold bucket's share of the rate.
const COLD: f64 = 1.0 / 3.0;
/// What an [`AtomicBucket`] holds while its quota is being changed.
const CHANGING: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bucket {
    full_at: Tick,
    /// The time for one token when `full_at` was worked out. It is longer while the bucket is cold.
    interval: u64,
}

impl Bucket {
    /// The same debt in tokens, at the rate that holds now.
    #[inline]
    fn as_of(self, quota: &Quota, now: Tick) -> Bucket {
        if self.interval == quota.interval && (quota.warm_up == 0 || now <= self.full_at) {
            return self;
        }
        let idle = now.0.saturating_sub(self.full_at.0);
        self.at_interval(self.interval_after(quota, -(idle as f64)), quota, now)
    }

    /// The interval after so many nanoseconds of load, or if negative, of idleness.
    fn interval_after(self, quota: &Quota, load: f64) -> u64 {
        if quota.warm_up == 0 {
            return quota.interval;
        }
        let share =
            if self.interval == 0 { COLD } else { quota.interval as f64 / self.interval as f64 };
        let share = (share + (1.0 - COLD) * load / quota.warm_up as f64).clamp(COLD, 1.0);
        ((quota.interval as f64 / share) as u64).max(quota.interval)
    }

    fn at_interval(self, interval: u64, quota: &Quota, now: Tick) -> Bucket {
        let mut debt = self.full_at.0.saturating_sub(now.0);
        // Warming changes only the price of later tokens. A new rate changes that of the debt too.
        if quota.warm_up == 0 && debt > 0 {
            let rescaled =
                (u128::from(debt) * u128::from(interval)).div_ceil(self.interval.max(1).into());
            debt = rescaled.min(1 << 60) as u64;
        } else if debt > 0 {
            let most = quota.burst.max(quota.count) as f64 * quota.interval as f64 / COLD;
            debt = debt.min((most as u64).saturating_add(quota.wait));
        }
        Bucket { full_at: Tick(now.0 + debt), interval }
    }

    /// How far `full_at` may lie ahead for a call of this `cost` to start.
    #[inline]
    fn allowance(self, quota: &Quota, cost: u64) -> u64 {
        (quota.burst * quota.interval).saturating_sub(cost * self.interval)
    }

    #[inline]
    pub(super) fn take(&mut self, quota: &Quota, Demand { cost, now, latest }: Demand) -> Taken {
        let bucket = self.as_of(quota, now);
        let start = now.max(Tick(bucket.full_at.0.saturating_sub(bucket.allowance(quota, cost))));
        if start > latest {
            // Or the debt would go on being paid off at a former rate.
            *self = bucket;
            return Err(start);
        }
        let price = cost * bucket.interval;
        let interval = if quota.warm_up == 0 {
            bucket.interval
        } else {
            bucket.interval_after(quota, price as f64)
        };
        *self = Bucket { full_at: Tick(bucket.full_at.max(now).0 + price), interval };
        Ok(start)
    }

    pub(super) fn refund(&mut self, quota: &Quota, cost: u64, start: Option<Tick>, now: Tick) {
        let before = self.full_at.0.saturating_sub(cost.saturating_mul(self.interval));
        let nobody_waits = self.full_at.0 <= now.0 + quota.burst * quota.interval;
        let is_last = |start: Tick| before == start.0 + self.allowance(quota, cost);
        if start.is_none_or(|start| nobody_waits || is_last(start) || before <= now.0) {
            self.full_at = Tick(before);
        }
    }

    pub(super) fn remaining(&self, quota: &Quota, now: Tick) -> u64 {
        let bucket = self.as_of(quota, now);
        let room = (quota.burst * quota.interval).max(bucket.interval);
        room.saturating_sub(bucket.full_at.0.saturating_sub(now.0)) / bucket.interval
    }

    pub(super) fn clear_at(&self) -> Tick {
        self.full_at
    }
}

/// A bucket without warm-up that many threads draw from, without a lock.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(crate) struct AtomicBucket(AtomicU64);

impl AtomicBucket {
    /// `quota` is read after the bucket, so that a change of rate in between makes the swap fail.
    #[inline(always)]
    fn change<R>(&self, quota: impl Fn() -> Quota, change: impl Fn(&mut Bucket, &Quota) -> R) -> R {
        let mut seen = self.0.load(Acquire);
        loop {
            while seen == CHANGING {
                std::thread::yield_now();
                seen = self.0.load(Acquire);
            }
            let quota = quota();
            let mut bucket = Bucket { full_at: Tick(seen), interval: quota.interval };
            let result = change(&mut bucket, &quota);
            if bucket.full_at.0 == seen {
                return result;
            }
            match self.0.compare_exchange_weak(seen, bucket.full_at.0, Acquire, Acquire) {
                Ok(_) => return result,
                Err(newer) => seen = newer,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn take(&self, quota: impl Fn() -> Quota, demand: Demand) -> Taken {
        self.change(quota, |bucket, quota| bucket.take(quota, demand))
    }

    pub(crate) fn refund(&self, quota: &Quota, cost: u64, start: Option<Tick>, now: Tick) {
        self.change(|| *quota, |bucket, quota| bucket.refund(quota, cost, start, now));
    }

    pub(crate) fn remaining(&self, quota: &Quota, now: Tick) -> u64 {
        self.change(|| *quota, |bucket, quota| bucket.remaining(quota, now))
    }

    /// Keeps the debt in tokens while `switch` changes the quota from `old` to `new`. Calls wait
    /// out those few instructions, as they would otherwise read the debt at the wrong rate.
    pub(crate) fn requote(&self, old: &Quota, new: &Quota, now: Tick, switch: impl FnOnce()) {
        let full_at = Tick(self.0.swap(CHANGING, Acquire));
        switch();
        let bucket = Bucket { full_at, interval: old.interval }.as_of(new, now);
        self.0.store(bucket.full_at.0, Release);
    }
}

#[cfg(test)]
mod model {
    use loom::sync::Arc;
    use seawall_core::Rate;

    use super::*;
    use crate::{Override, RateLimitSettings};

    #[test]
    fn racing_threads_get_exactly_the_burst() {
        let settings = RateLimitSettings::new(Rate::per_hour(1)).burst(2);
        let quota = Quota::new(&settings, &Override::default()).unwrap();
        let demand = Demand { cost: 1, now: Tick(1 << 50), latest: Tick(1 << 50) };
        loom::model(move || {
            let bucket = Arc::new(AtomicBucket::default());
            let take = move |bucket: Arc<AtomicBucket>| bucket.take(|| quota, demand).is_ok();
            let spawn = |bucket| loom::thread::spawn(move || take(bucket));
            let others = [spawn(bucket.clone()), spawn(bucket.clone())];
            let mine = take(bucket);
            let results = others.map(|other| other.join().unwrap()).into_iter().chain([mine]);
            assert_eq!(results.filter(|&admitted| admitted).count(), 2);
        });
    }
}
