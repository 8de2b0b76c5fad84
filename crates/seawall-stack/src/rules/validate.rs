//! Checking rules, with errors that have each field's whole path.

use std::collections::BTreeMap;

use seawall_batch::BatchSettings;
use seawall_cache::CacheSettings;
use seawall_core::SettingError;
use seawall_defer::DeferSettings;
use seawall_http::RequestCheckSettings;
use seawall_isolate::{IsolateSettings, PoolSettings};
use seawall_mark::MarkSettings;
use seawall_outlier::OutlierSettings;
use seawall_rate_limit::RateLimitSettings;
use seawall_reset::ResetSettings;
use seawall_switch::{GraySettings, SwitchSettings};

use super::optional::{RedisSettings, WriteBehindRules};
use super::{ClientRules, Rules, ServerRules};

/// Lists the tables of settings by name, each with its check.
macro_rules! named_tables {
    ($($table:ident: $validate:expr,)*) => {
        impl Rules {
            fn validate_tables(&self) -> Result<(), SettingError> {
                $(table(stringify!($table), &self.$table, $validate)?;)*
                Ok(())
            }

            /// Each named table, such as `("client", "stock")`.
            pub(crate) fn names(&self) -> impl Iterator<Item = (&'static str, &str)> {
                std::iter::empty()
                    $(.chain(self.$table.keys().map(|name| (stringify!($table), &**name))))*
            }
        }
    };
}

named_tables! {
    client: ClientRules::validate,
    server: ServerRules::validate,
    switch: SwitchSettings::validate,
    cache: CacheSettings::validate,
    batch: BatchSettings::validate,
    gray: GraySettings::validate,
    pool: PoolSettings::validate,
    isolate: IsolateSettings::validate,
    reset: ResetSettings::validate,
    outlier: OutlierSettings::validate,
    mark: MarkSettings::validate,
    check: |checks| list("", checks, RequestCheckSettings::validate),
    defer: DeferSettings::validate,
    job: |_| Ok(()),
    write_behind: WriteBehindRules::validate,
}

impl Rules {
    /// Checks that every setting can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.validate_tables()?;
        #[cfg(feature = "write-behind")]
        SettingError::require(
            self.redis.is_some() || self.write_behind.values().all(|it| it.redis.is_none()),
            "redis",
            "must say where Redis is, as a write-behind queue is kept there",
        )?;
        let servers = self.server.values().flat_map(ServerRules::rate_limits);
        let mut limits = servers.chain(self.client.values().flat_map(|rules| &rules.rate_limit));
        let has_store = self.redis.is_some() || !limits.any(|limit| limit.shared);
        SettingError::require(
            has_store,
            "redis",
            "must say where Redis is, as a rate limit is `shared`",
        )?;
        stage("redis", self.redis.as_ref(), RedisSettings::validate)
    }
}

pub(super) fn table<T>(
    table: &str,
    rules: &BTreeMap<String, T>,
    validate: impl Fn(&T) -> Result<(), SettingError>,
) -> Result<(), SettingError> {
    rules.iter().try_for_each(|(name, it)| validate(it).map_err(|it| it.within(name).within(table)))
}

/// Checks a stage that may be turned off.
pub(super) fn stage<T>(
    name: &str,
    settings: Option<&T>,
    validate: impl Fn(&T) -> Result<(), SettingError>,
) -> Result<(), SettingError> {
    settings.map_or(Ok(()), validate).map_err(|error| error.within(name))
}

pub(super) fn list<T>(
    name: &str,
    items: &[T],
    validate: impl Fn(&T) -> Result<(), SettingError>,
) -> Result<(), SettingError> {
    let mut items = items.iter().enumerate();
    items.try_for_each(|(index, it)| {
        validate(it).map_err(|it| it.within(format!("{name}[{index}]")))
    })
}

pub(super) fn rate_limits(limits: &[RateLimitSettings]) -> Result<(), SettingError> {
    list("rate_limit", limits, RateLimitSettings::validate)?;
    stage("rate_limit", Some(&limits), |limits| RateLimitSettings::validate_all(limits))
}

pub(super) fn marks(settings: Option<&MarkSettings>) -> Result<(), SettingError> {
    stage("mark", settings, |settings| {
        let problem = r#"must name the data that can be bad, such as "param:id""#;
        SettingError::require(settings.key.is_some(), "key", problem).and(settings.validate())
    })
}
