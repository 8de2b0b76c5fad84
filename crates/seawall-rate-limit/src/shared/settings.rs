use std::time::Duration;

use seawall_core::{Percent, SettingError, settings, word_field};

/// What a shared limit does while its store does not answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    /// Each process keeps its `local_share` of the limit by itself.
    Local,
    /// Every call passes.
    Allow,
    /// Every call is refused.
    Deny,
}

word_field!(OnFailure { "local" => Local, "allow" => Allow, "deny" => Deny });

settings! {
    /// The settings of a [`Sharing`].
    pub struct SharingSettings {
        /// The longest that a call waits for the store. The default is 50 ms.
        timeout: Duration = Duration::from_millis(50),
        /// What happens while the store does not answer. By default, a local limit.
        on_failure: OnFailure = OnFailure::Local,
        /// That local limit's share of the whole. The default is 100%.
        local_share: Percent = Percent(100.0),
    }
}

impl SharingSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::positive(self.timeout, "timeout")?;
        self.local_share.validate("local_share")
    }
}
