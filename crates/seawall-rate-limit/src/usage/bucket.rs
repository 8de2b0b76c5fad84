//! Token and leaky buckets, as one number: the time at which the bucket is full again.

use seawall_core::time::Tick;

use super::{Demand, Taken};
use crate::Quota;

/// A cold bucket's share of the rate.
const COLD: f64 = 1.0 / 3.0;
const LONGEST_DEBT: u64 = 1 << 60;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bucket {
    pub(super) full_at: Tick,
    /// The time for one token when `full_at` was worked out. It is longer while the bucket is cold.
    pub(super) interval: u64,
}

impl Bucket {
    pub(super) fn owing(tokens: u64, quota: &Quota, now: Tick) -> Bucket {
        let debt = tokens.saturating_mul(quota.interval).min(LONGEST_DEBT);
        Bucket { full_at: Tick(now.0 + debt), interval: quota.interval }
    }

    pub(super) fn owed(&self, now: Tick) -> u64 {
        self.full_at.0.saturating_sub(now.0).div_ceil(self.interval.max(1))
    }

    /// The same debt in tokens, at the rate that holds now.
    #[inline]
    pub(super) fn as_of(self, quota: &Quota, now: Tick) -> Bucket {
        if self.interval == quota.interval && (quota.warm_up == 0 || now <= self.full_at) {
            return self;
        }
        self.adjusted(quota, now)
    }

    /// After idleness, or under a new rate.
    fn adjusted(self, quota: &Quota, now: Tick) -> Bucket {
        let idle = now.0.saturating_sub(self.full_at.0);
        let interval = self.interval_after(quota, -(idle as f64));
        // Warming changes only the price of later tokens. A new rate changes that of the debt too.
        let full_at = if quota.warm_up == 0 { self.repriced(interval, now) } else { self }.full_at;
        Bucket { full_at: full_at.max(now), interval }
    }

    /// The same debt in tokens, under a quota with a warm-up, after one whose interval was `former`.
    /// A lower rate leaves it as warm as it was, and a higher one has to be warmed up to.
    pub(super) fn rerated(self, former: f32, quota: &Quota, now: Tick) -> Bucket {
        if self.interval == 0 || former == quota.interval as f32 {
            return self;
        }
        let slowing = f64::from(quota.interval as f32 / former).max(1.0);
        let interval = (self.interval as f64 * slowing).min(quota.interval as f64 / COLD);
        let debt = Bucket { interval: former as u64, ..self }.repriced(quota.interval, now);
        Bucket { interval: (interval as u64).max(quota.interval), ..debt }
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

    fn repriced(self, interval: u64, now: Tick) -> Bucket {
        if self.full_at <= now {
            return Bucket { interval, ..self };
        }
        let debt = u128::from(self.full_at.0 - now.0) * u128::from(interval);
        let debt = debt.div_ceil(self.interval.max(1).into()).min(LONGEST_DEBT.into());
        Bucket { full_at: Tick(now.0 + debt as u64), interval }
    }

    /// How far `full_at` may lie ahead for a call of this `cost` to start.
    #[inline]
    fn allowance(self, quota: &Quota, cost: u64) -> u64 {
        (quota.burst * quota.interval).saturating_sub(cost * self.interval)
    }

    #[inline(always)]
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
