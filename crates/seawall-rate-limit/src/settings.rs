use seawall_core::key::KeyBy;
use seawall_core::{Rate, SettingError, settings};

use crate::bucket::Bucket;

settings! {
    /// One limit of a [`RateLimit`](crate::RateLimit).
    pub struct RateLimitSettings {
        /// How fast tokens come. It has no default.
        rate: Option<Rate> = None,
        /// How many tokens can be saved up. By default, one period's worth.
        burst: Option<u32> = None,
        /// Applies the limit to each value of this key, and not to all calls together.
        key: Option<KeyBy> = None,
        /// How many keys are kept. The default is 1,000,000.
        max_keys: u32 = 1_000_000,
        /// Counts the calls that it would reject, and rejects none.
        observe_only: bool = false,
    }
}

impl RateLimitSettings {
    /// A limit of `rate`.
    pub fn new(rate: Rate) -> RateLimitSettings {
        RateLimitSettings::default().rate(rate)
    }

    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.bucket().map(drop)
    }

    /// Checks that the limits can work together.
    pub fn validate_all(limits: &[RateLimitSettings]) -> Result<(), SettingError> {
        limits.iter().try_for_each(Self::validate)?;
        let agree = limits.windows(2).all(|pair| pair[0].observe_only == pair[1].observe_only);
        SettingError::require(agree, "observe_only", "must be the same for every limit in the list")
    }

    pub(crate) fn bucket(&self) -> Result<Bucket, SettingError> {
        let missing = || SettingError::new("rate", r#"is required, such as "100/s""#);
        let rate = self.rate.ok_or_else(missing)?;
        rate.validate("rate")?;
        SettingError::nonzero(self.burst, "burst")?;
        SettingError::nonzero(self.max_keys, "max_keys")?;
        Bucket::new(rate, self.burst.unwrap_or(rate.count))
            .ok_or_else(|| SettingError::new("rate", "would take over 100 years to refill `burst`"))
    }
}
