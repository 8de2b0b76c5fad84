use std::time::Duration;

use seawall_core::backoff::{doubled, jittered};
use seawall_core::{Percent, Rate, SettingError, settings};

settings! {
    /// The settings of a [`Reset`](crate::Reset).
    pub struct ResetSettings {
        /// How many failures the bucket holds. One more overflows it. The default is 10.
        capacity: u32 = 10,
        /// The failure rate at which successes drain the bucket as fast as it fills. The default
        /// is 2%.
        tolerate: Percent = Percent(2.0),
        /// How many failures drain with time alone. The default is one a minute.
        leak: Rate = Rate::per_minute(1),
        /// How long making a connection may take. The default is 10 s.
        connect_timeout: Duration = Duration::from_secs(10),
        /// The pause between one connection attempt and the next, less up to half as jitter. It
        /// doubles while attempts fail or their connections do not last. The default is 500 ms.
        backoff: Duration = Duration::from_millis(500),
        /// The longest pause. A connection that lasts this long starts the backoff afresh. The
        /// default is 30 s.
        max_backoff: Duration = Duration::from_secs(30),
        /// Counts the overflows, and keeps the connection.
        observe_only: bool = false,
    }
}

impl ResetSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let is_share = (0.0..100.0).contains(&self.tolerate.0);
        SettingError::require(is_share, "tolerate", "must be from 0% to below 100%")?;
        self.leak.validate("leak")?;
        SettingError::positive(self.connect_timeout, "connect_timeout")?;
        SettingError::positive(self.backoff, "backoff")?;
        let is_ordered = self.max_backoff >= self.backoff;
        SettingError::require(is_ordered, "max_backoff", "must be at least `backoff`")
    }

    /// The pause after so many `attempts` in a row.
    pub(crate) fn pause(&self, attempts: u32) -> Duration {
        jittered(doubled(self.backoff, attempts.saturating_sub(1)).min(self.max_backoff), 0.5)
    }
}
