use std::time::Duration;

use seawall_core::backoff::jittered;
use seawall_core::{Percent, SettingError, Size, Tuned, settings};

/// How a backoff delay `d` is spread, so that callers do not come back together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jitter {
    /// Exactly `d`.
    None,
    /// From `d / 2` to `d`.
    Half,
    /// From zero to `d`.
    Full,
}

seawall_core::word_field!(Jitter { "none" => None, "half" => Half, "full" => Full });

settings! {
    /// The settings of a [`Retry`](crate::Retry).
    pub struct RetrySettings {
        /// How many attempts a call gets, counting the first. The default is 2.
        attempts: u32 = 2,
        /// The delay before the first retry. The default is 50 ms.
        backoff: Duration = Duration::from_millis(50),
        /// What each further delay is multiplied by. The default is 2.
        factor: f64 = 2.0,
        /// The longest delay. The default is 5 s, or `backoff` if that is longer.
        max_backoff: Tuned<Duration> = Tuned::Default => Self::longest_backoff,
        /// How delays are spread. The default is [`Jitter::Half`].
        jitter: Jitter = Jitter::Half,
        /// No retry starts later than this after the call began. In a client, the default is its
        /// `total` timeout, or else 2/3 of `head`. Without either, it is 20 s.
        within: Tuned<Duration> = Tuned::Default => |_| Self::DEFAULT_WITHIN,
        /// The retries that successes earn. The default is 10%. Without it, retries are unbounded.
        budget: Option<Percent> = Some(Percent(10.0)),
        /// The retries that the budget starts with, and can save up. The default is 10.
        reserve: u32 = 10,
        /// Also retries failures of the dependency's own logic, such as 500 and INTERNAL.
        server_errors: bool = false,
        /// How much of a streamed body is kept. A longer one is sent once. The default is 256 KiB.
        replay: Size = Size(256 * 1024),
    }
}

impl RetrySettings {
    /// The `within` limit unless one is set.
    pub(crate) const DEFAULT_WITHIN: Duration = Duration::from_secs(20);

    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let counts_first = "must be at least 1, as it counts the first attempt";
        SettingError::require(self.attempts > 0, "attempts", counts_first)?;
        SettingError::require(self.factor >= 1.0, "factor", "must be at least 1")?;
        let fits = self.max_backoff.set().is_none_or(|longest| longest >= self.backoff);
        SettingError::require(fits, "max_backoff", "must not be shorter than `backoff`")?;
        SettingError::positive(self.within.set(), "within")?;
        SettingError::nonzero(self.reserve, "reserve")?;
        self.budget.map_or(Ok(()), |budget| budget.validate("budget"))
    }

    fn longest_backoff(&self) -> Option<Duration> {
        self.max_backoff.or(self.backoff.max(Duration::from_secs(5)))
    }

    /// The jittered delay after `failed` attempts.
    pub fn delay(&self, failed: u32) -> Duration {
        let longest = self.longest_backoff().unwrap_or(Duration::MAX);
        let growth = self.factor.powf(failed.saturating_sub(1).into()).min(f64::MAX);
        let grown = Duration::try_from_secs_f64(self.backoff.as_secs_f64() * growth);
        let delay = grown.unwrap_or(longest).min(longest);
        match self.jitter {
            Jitter::None => delay,
            Jitter::Half => jittered(delay, 0.5),
            Jitter::Full => jittered(delay, 1.0),
        }
    }
}
