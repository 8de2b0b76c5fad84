//! The four algorithms. Each is told the time, and does no I/O.

mod atomic;
mod bucket;
mod fixed;
mod sliding;

use seawall_core::time::Tick;

use crate::{Algorithm, Quota};
pub(crate) use atomic::AtomicBucket;
use bucket::Bucket;
use fixed::FixedWindow;
use sliding::SlidingWindow;

/// One call's demand on one limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    /// From 1 to [`Quota::dearest`].
    pub(crate) cost: u64,
    pub(crate) now: Tick,
    /// The latest start that the call accepts.
    pub(crate) latest: Tick,
}

impl Demand {
    #[inline(always)]
    pub(crate) fn takes_tokens(self, quota: &Quota) -> bool {
        quota.count > 0 && self.cost > 0
    }
}

/// When a call that got its tokens may start, or else when it could have.
pub(crate) type Taken = Result<Tick, Tick>;

/// What one key has spent.
#[derive(Clone, Debug)]
pub(crate) enum Usage {
    Bucket(Bucket),
    /// With the quota's interval, as the bucket's own does not tell cold from slow. So narrow a
    /// number fits beside the tag.
    Warming(Bucket, f32),
    Fixed(FixedWindow),
    Sliding(Box<SlidingWindow>),
}

const _: () = assert!(size_of::<Usage>() <= 24, "every key has one");

macro_rules! each_algorithm {
    ($usage:expr, $it:ident => $body:expr) => {
        match $usage {
            Usage::Bucket($it) | Usage::Warming($it, _) => $body,
            Usage::Fixed($it) => $body,
            Usage::Sliding($it) => $body,
        }
    };
}

impl Usage {
    pub(crate) fn new(algorithm: Algorithm) -> Usage {
        match algorithm {
            Algorithm::TokenBucket | Algorithm::LeakyBucket => Usage::Bucket(Bucket::default()),
            Algorithm::FixedWindow => Usage::Fixed(FixedWindow::default()),
            Algorithm::SlidingWindow => Usage::Sliding(Box::default()),
        }
    }

    /// Each key changes its algorithm when it is next used, so that an update visits none.
    #[inline]
    fn adopt(&mut self, quota: &Quota, now: Tick) {
        let is_current = match *self {
            Usage::Bucket(_) => quota.is_plain_bucket(),
            Usage::Warming(_, interval) => quota.warm_up > 0 && interval == quota.interval as f32,
            Usage::Fixed(_) => quota.algorithm == Algorithm::FixedWindow,
            Usage::Sliding(_) => quota.algorithm == Algorithm::SlidingWindow,
        };
        if !is_current {
            self.convert(quota, now);
        }
    }

    #[cold]
    fn convert(&mut self, quota: &Quota, now: Tick) {
        if !(quota.algorithm.is_bucket() && matches!(self, Usage::Bucket(_) | Usage::Warming(..))) {
            self.change_algorithm(quota, now);
        }
        let (bucket, former) = match *self {
            Usage::Bucket(bucket) => (bucket, bucket.interval as f32),
            Usage::Warming(bucket, former) => (bucket, former),
            Usage::Fixed(_) | Usage::Sliding(_) => return,
        };
        *self = match quota.warm_up {
            0 => Usage::Bucket(bucket),
            _ => Usage::Warming(bucket.rerated(former, quota, now), quota.interval as f32),
        };
    }

    fn change_algorithm(&mut self, quota: &Quota, now: Tick) {
        let owed = each_algorithm!(&*self, it => it.owed(now));
        let until = self.clear_at().min(Tick(now.0 + quota.period));
        *self = match quota.algorithm {
            algorithm if owed == 0 => Usage::new(algorithm),
            Algorithm::FixedWindow => Usage::Fixed(FixedWindow::owing(owed, until)),
            Algorithm::SlidingWindow => Usage::Sliding(SlidingWindow::owing(owed, until).into()),
            _ => Usage::Bucket(Bucket::owing(owed, quota, now)),
        };
    }

    #[inline(always)]
    pub(crate) fn take(&mut self, quota: &Quota, demand: Demand) -> Taken {
        match self {
            Usage::Bucket(bucket) if quota.is_plain_bucket() => bucket.take(quota, demand),
            _ => self.take_any(quota, demand),
        }
    }

    fn take_any(&mut self, quota: &Quota, demand: Demand) -> Taken {
        self.adopt(quota, demand.now);
        each_algorithm!(self, it => it.take(quota, demand))
    }

    /// Gives back tokens. Those of a turn at `start` come back only if no later call has queued
    /// behind them, whose turn would then be shared.
    pub(crate) fn refund(&mut self, quota: &Quota, cost: u64, start: Option<Tick>, now: Tick) {
        self.adopt(quota, now);
        each_algorithm!(self, it => it.refund(quota, cost, start, now));
    }

    pub(crate) fn remaining(&mut self, quota: &Quota, now: Tick) -> u64 {
        self.adopt(quota, now);
        each_algorithm!(self, it => it.remaining(quota, now))
    }

    /// Greater for a key that has spent more.
    pub(crate) fn rank(&self) -> u64 {
        match self {
            Usage::Bucket(bucket) | Usage::Warming(bucket, _) => bucket.clear_at().0,
            Usage::Fixed(window) => window.used,
            Usage::Sliding(window) => window.spent,
        }
    }

    /// When nothing is spent any more.
    pub(crate) fn clear_at(&self) -> Tick {
        each_algorithm!(self, it => it.clear_at())
    }
}
