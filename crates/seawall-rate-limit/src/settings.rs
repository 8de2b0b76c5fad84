use std::collections::BTreeMap;
use std::time::Duration;

use seawall_core::key::KeyBy;
use seawall_core::{PathPattern, Rate, Secret, SettingError, Tuned, settings, word_field};

use crate::Quota;

/// How a rate of `count` in each `period` is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// At most `burst + rate x span` in any span.
    TokenBucket,
    /// Evenly paced: at most `1 + rate x span` in any span. Calls wait for their turn.
    LeakyBucket,
    /// At most `count` in each period, counted from a key's first call. A span of one period that
    /// straddles two of them can hold twice that.
    FixedWindow,
    /// At most `count` in any span of one period. With a count above 64, a token can come back up
    /// to a 64th of the period late.
    SlidingWindow,
}

word_field!(Algorithm {
    "token_bucket" => TokenBucket,
    "leaky_bucket" => LeakyBucket,
    "fixed_window" => FixedWindow,
    "sliding_window" => SlidingWindow,
});

impl Algorithm {
    #[inline]
    pub(crate) fn is_bucket(self) -> bool {
        matches!(self, Algorithm::TokenBucket | Algorithm::LeakyBucket)
    }
}

/// What becomes of a request that lacks a limit's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingKey {
    /// All such requests share one key's quota.
    Share,
    /// Each caller's address gets one key's quota.
    Ip,
    /// It is denied.
    Deny,
}

word_field!(MissingKey { "share" => Share, "ip" => Ip, "deny" => Deny });

settings! {
    /// One limit of a [`RateLimit`](crate::RateLimit). It needs a `rate`, a `concurrency`, or both.
    pub struct RateLimitSettings {
        /// How fast tokens come.
        rate: Option<Rate> = None,
        /// How many tokens a token bucket can save up. By default, one period's worth.
        burst: Option<u32> = None => |it| it.numbers_for(&Override::default()).burst,
        /// How calls are counted against the rate. The default is the token bucket.
        algorithm: Algorithm = Algorithm::TokenBucket,
        /// How long a call may wait for its token. By default it does not, except in a leaky
        /// bucket and in a `client` stack, where it waits up to 1 s.
        wait: Tuned<Duration> = Tuned::Default => Self::longest_wait,
        /// A cold bucket has a third of its rate and burst. It takes this long under load to reach
        /// them, and as long to cool down when idle.
        warm_up: Option<Duration> = None,
        /// How many calls may be in progress.
        concurrency: Option<u32> = None,
        /// Applies the limit to each value of this key, and not to all calls together.
        key: Option<KeyBy> = None,
        /// What becomes of a request without that key. By default, they all share one quota.
        missing: MissingKey = MissingKey::Share,
        /// Other numbers for some values of the key.
        overrides: BTreeMap<Secret, Override> = BTreeMap::new(),
        /// The paths that it applies to. By default, all but health probes.
        paths: Vec<PathPattern> = Vec::new(),
        /// How many keys are kept. The default is 1,000,000.
        max_keys: u32 = 1_000_000,
        /// Its name in response headers, in charges and in a store.
        name: Option<String> = None,
        /// Shares the rate with every process that uses the same store, resource and name.
        shared: bool = false,
        /// Holds calls back for as long as an answer says that the quota is spent. That is the
        /// default in a `client` stack only.
        obey: Option<bool> = None,
        /// Counts the calls that it would reject, and neither holds nor rejects them.
        observe_only: bool = false,
    }
}

settings! {
    /// The numbers for one value of a key. Those that are not set stay as they are.
    pub struct Override {
        /// Its rate. The burst is then one period's worth, unless that is set too.
        rate: Option<Rate> = None,
        /// Its burst.
        burst: Option<u32> = None,
        /// Its concurrency.
        concurrency: Option<u32> = None,
    }
}

impl RateLimitSettings {
    /// How long a call waits where waiting is the default.
    pub const DEFAULT_WAIT: Duration = Duration::from_secs(1);

    /// A limit of `rate`.
    pub fn new(rate: Rate) -> RateLimitSettings {
        RateLimitSettings::default().rate(rate)
    }

    /// Gives one value of the key other numbers.
    #[must_use]
    pub fn except(mut self, key: impl Into<Secret>, numbers: Override) -> RateLimitSettings {
        self.overrides.insert(key.into(), numbers);
        self
    }

    /// The numbers in force for a key that has these of its `own`.
    #[doc(hidden)]
    pub fn numbers_for(&self, own: &Override) -> Override {
        let rate = own.rate.or(self.rate);
        let burst = own.burst.or(self.burst.filter(|_| own.rate.is_none()));
        let saves_up = self.algorithm == Algorithm::TokenBucket;
        Override {
            rate,
            burst: burst.or(rate.filter(|_| saves_up).map(|rate| rate.count)),
            concurrency: own.concurrency.or(self.concurrency),
        }
    }

    pub(crate) fn longest_wait(&self) -> Duration {
        let is_leaky = self.algorithm == Algorithm::LeakyBucket;
        self.wait.or(if is_leaky { Self::DEFAULT_WAIT } else { Duration::ZERO }).unwrap_or_default()
    }

    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let require = SettingError::require;
        let has_rate = self.rate.is_some();
        require(has_rate || self.concurrency.is_some(), "rate", r#"is required, such as "100/s""#)?;
        require(
            has_rate || !self.shared,
            "shared",
            "needs a `rate`, as concurrency is never shared",
        )?;
        require(
            self.warm_up.is_none() || self.algorithm.is_bucket(),
            "warm_up",
            "needs a token or leaky bucket",
        )?;
        require(self.overrides.is_empty() || self.key.is_some(), "overrides", "needs a `key`")?;
        let is_plain = |name: &str| {
            !name.is_empty()
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
        };
        require(
            self.name.as_deref().is_none_or(is_plain),
            "name",
            "must be letters, digits, `-`, `_` or `.`",
        )?;
        SettingError::positive(self.warm_up, "warm_up")?;
        SettingError::nonzero(self.max_keys, "max_keys")?;
        self.paths.iter().try_for_each(|path| path.validate("paths"))?;
        Quota::new(self, &Override::default())?;
        // The key is left out of the field's name, as it may be a secret.
        self.overrides.values().try_for_each(|it| {
            Quota::new(self, it).map(drop).map_err(|error| error.within("overrides"))
        })
    }

    /// Checks that the limits can work together.
    #[doc(hidden)]
    pub fn validate_all(limits: &[RateLimitSettings]) -> Result<(), SettingError> {
        limits.iter().try_for_each(Self::validate)?;
        let mut identities = std::collections::BTreeSet::new();
        let differ = limits
            .iter()
            .filter(|limit| limit.shared)
            .all(|limit| identities.insert(limit.identity()));
        SettingError::require(differ, "name", "must be set, to tell two shared limits apart")
    }

    /// How many keys a table for this limit holds.
    pub(crate) fn capacity(&self) -> usize {
        if self.key.is_some() { self.max_keys as usize } else { 1 }
    }

    /// What stays the same when a limit's numbers, or its place in the list, change.
    pub(crate) fn identity(&self) -> String {
        self.name.clone().unwrap_or_else(|| {
            let key = self.key.as_ref().map_or("all".into(), KeyBy::to_string);
            let paths: String =
                self.paths.iter().map(|path| format!(",{}", path.as_str())).collect();
            format!("{key},{}ms{paths}", self.rate.map_or(0, |rate| rate.period.as_millis()))
        })
    }
}
