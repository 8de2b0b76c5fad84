//! A limit's numbers.

use std::collections::HashMap;
use std::time::Duration;

use seawall_core::key_map::Key;
use seawall_core::time::nanos;
use seawall_core::{Rate, SettingError};

use crate::{Algorithm, Override, RateLimitSettings};

/// Keeps all time arithmetic far inside 64 bits, even at a cold bucket's third of the rate.
const LONGEST: u64 = 10 * 365 * 86_400 * 1_000_000_000;

/// The keys that have numbers of their own.
pub(crate) type Overrides = HashMap<Key, Quota, foldhash::fast::RandomState>;

/// A limit's numbers for one key. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quota {
    /// Tokens in each period. Zero if there is no rate.
    pub count: u64,
    /// The period.
    pub period: u64,
    /// The time for one token, rounded up so that the rate is never exceeded.
    pub interval: u64,
    /// The most tokens that can be had at once.
    pub burst: u64,
    /// How long a bucket takes to warm up. Zero if it is never cold.
    pub warm_up: u64,
    pub(crate) wait: u64,
    /// Zero if there is no such limit.
    pub(crate) concurrency: u64,
    pub(crate) algorithm: Algorithm,
}

impl Quota {
    pub(crate) fn new(limit: &RateLimitSettings, own: &Override) -> Result<Quota, SettingError> {
        let Override { rate, burst, concurrency } = limit.numbers_for(own);
        rate.map_or(Ok(()), |rate| rate.validate("rate"))?;
        SettingError::nonzero(burst, "burst")?;
        SettingError::nonzero(concurrency, "concurrency")?;
        let may_burst = limit.algorithm == Algorithm::TokenBucket && rate.is_some();
        SettingError::require(
            burst.is_none() || may_burst,
            "burst",
            "needs a `rate` and the token bucket",
        )?;

        let is_leaky = limit.algorithm == Algorithm::LeakyBucket;
        let Rate { count, period } = rate.unwrap_or(Rate::new(0, Duration::ZERO));
        let quota = Quota {
            count: count.into(),
            period: nanos(period),
            interval: nanos(period).div_ceil(count.max(1).into()),
            burst: if is_leaky { 1 } else { burst.unwrap_or(count).into() },
            warm_up: limit.warm_up.map_or(0, nanos).min(LONGEST),
            wait: nanos(limit.longest_wait()).min(LONGEST),
            concurrency: concurrency.unwrap_or(0).into(),
            algorithm: limit.algorithm,
        };
        let refill = quota.interval.saturating_mul(quota.burst).max(quota.period);
        SettingError::require(refill <= LONGEST, "rate", "would take over ten years to refill")?;
        Ok(quota)
    }

    /// A `share` of this quota, of at least one token.
    pub(crate) fn part(self, share: f64) -> Quota {
        let part = |whole: u64| ((whole as f64 * share) as u64).max(1);
        let interval = ((self.interval as f64 / share) as u64).min(LONGEST);
        Quota { count: part(self.count), burst: part(self.burst), interval, ..self }
    }

    /// Whether it is a bucket with no warm-up.
    #[inline]
    pub(crate) fn is_plain_bucket(&self) -> bool {
        self.algorithm.is_bucket() && self.warm_up == 0
    }

    /// The most that one call can cost and still be admitted some day.
    #[inline]
    pub(crate) fn dearest(&self) -> u64 {
        if self.algorithm == Algorithm::LeakyBucket { self.count } else { self.burst }
    }
}
