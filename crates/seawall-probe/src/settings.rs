use std::time::Duration;

use seawall_core::{SettingError, settings};

settings! {
    /// The settings of a [`Probe`](crate::Probe).
    pub struct ProbeSettings {
        /// The time from one check to the next, give or take a tenth. The default is 1 s.
        interval: Duration = Duration::from_secs(1),
        /// A check that takes longer has failed. The default is 2 s.
        timeout: Duration = Duration::from_secs(2),
        /// How many good checks in a row show that the dependency is back. The default is 2.
        successes: u32 = 2,
        /// Also checks while all seems well, and so can find the dependency down before any call
        /// does. By default it does not, as a broken check would then be an outage.
        always: bool = false,
        /// How many failed checks in a row then show that it is down. The default is 3.
        failures: u32 = 3,
        /// How long traffic takes to grow from a tenth to all of it. The default is 5 s.
        ramp: Duration = Duration::from_secs(5),
        /// Counts the calls that it would reject, rejects none, and leaves the breaker alone.
        observe_only: bool = false,
    }
}

impl ProbeSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let intervals = Duration::from_millis(1)..=Duration::from_secs(86_400);
        SettingError::require(
            intervals.contains(&self.interval),
            "interval",
            "must be from 1 ms to 24 h",
        )?;
        SettingError::positive(self.timeout, "timeout")?;
        SettingError::nonzero(self.successes, "successes")?;
        SettingError::nonzero(self.failures, "failures")
    }
}
