use seawall_core::key::KeyBy;
use seawall_core::{Percent, SettingError, settings};

settings! {
    /// Which requests a [`Gray`](crate::Gray) sends to the new version.
    pub struct GraySettings {
        /// The share of keys, or of requests if there is no `key`. The default is 0%.
        share: Percent = Percent(0.0),
        /// What keeps a user with one version. A request that lacks it goes to the old one. By
        /// default each request is drawn at random.
        key: Option<KeyBy> = None,
        /// A header whose value `always` or `never` overrides the share. By default there is none,
        /// as any caller can send it.
        header: Option<String> = None,
        /// The switch that sends everything back while it is off. The default has the gray's name.
        switch: Option<String> = None,
        /// Everything goes back while any of these is down. The default is the resource of the
        /// gray's name, which is where the new version's breaker should report.
        needs: Vec<String> = Vec::new(),
    }
}

impl GraySettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_share(self.share)?;
        let is_sound = self.header.is_none() || self.header_key().is_some();
        SettingError::require(is_sound, "header", "must be a header's name")
    }

    pub(super) fn header_key(&self) -> Option<KeyBy> {
        let key = KeyBy::named(&format!("header:{}", self.header.as_ref()?));
        key.filter(|key| matches!(key, KeyBy::Header(_)))
    }
}

pub(super) fn validate_share(share: Percent) -> Result<(), SettingError> {
    SettingError::require((0.0..=100.0).contains(&share.0), "share", "must be from 0% to 100%")
}
