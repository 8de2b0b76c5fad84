use std::time::Duration;

use seawall_core::{Reason, SettingError, settings};

settings! {
    /// When a [`Fallback`](crate::Fallback) steps in, and its own limits. Beyond those, the caller
    /// gets what the first call gave.
    pub struct FallbackSettings {
        /// The reasons that it answers. By default, all.
        on: Vec<Reason> = Reason::ALL.into(),
        /// How many stand-ins may be in the making. The default is 1,024.
        limit: u32 = 1024,
        /// How long one may take, within any inherited deadline. The default is 10 s.
        timeout: Duration = Duration::from_secs(10),
    }
}

impl FallbackSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::require(!self.on.is_empty(), "on", "must name at least one reason")?;
        SettingError::nonzero(self.limit, "limit")?;
        SettingError::positive(self.timeout, "timeout")
    }
}
