use std::time::Duration;

use seawall_core::{Percent, SettingError, settings};

settings! {
    /// The settings of [`Outliers`](crate::Outliers).
    pub struct OutlierSettings {
        /// Ejects an instance after so many failures in a row. The default is 5.
        consecutive_failures: Option<u32> = Some(5),
        /// Ejects an instance that fails this share of its calls, if that is also three times the
        /// median of the others. The default is 5%.
        failure_rate: Option<Percent> = Some(Percent(5.0)),
        /// How many recent failures `failure_rate` needs to go by. The default is 10.
        min_failures: u32 = 10,
        /// The age at which a call's weight in the rate has fallen to 1/e. The default is 10 s.
        window: Duration = Duration::from_secs(10),
        /// How long an ejection lasts. It doubles with each relapse. The default is 30 s.
        eject_for: Duration = Duration::from_secs(30),
        /// The longest ejection. An instance that stays in this long is back at `eject_for`. The
        /// default is 5 min.
        max_eject_for: Duration = Duration::from_secs(300),
        /// The share of instances that may be out at once, rounded down. The last one always stays
        /// in. The default is 50%.
        max_ejected: Percent = Percent(50.0),
        /// Counts the ejections that are due, and makes none.
        observe_only: bool = false,
    }
}

impl OutlierSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::nonzero(self.consecutive_failures, "consecutive_failures")?;
        self.failure_rate.map_or(Ok(()), |rate| rate.validate("failure_rate"))?;
        SettingError::nonzero(self.min_failures, "min_failures")?;
        SettingError::positive(self.window, "window")?;
        SettingError::positive(self.eject_for, "eject_for")?;
        let is_ordered = self.max_eject_for >= self.eject_for;
        SettingError::require(is_ordered, "max_eject_for", "must be at least `eject_for`")?;
        self.max_ejected.validate("max_ejected")
    }

    /// How many of so many `instances` may be out.
    pub(crate) fn may_eject(&self, instances: usize) -> usize {
        let share = instances as f64 * self.max_ejected.0 / 100.0;
        (share as usize).min(instances.saturating_sub(1))
    }
}
