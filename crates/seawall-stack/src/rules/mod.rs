//! The rules document: the settings of every stack, by name.

mod client;
mod load;
mod redis;
mod server;

use std::collections::BTreeMap;

use seawall_core::{Registry, SettingError, settings};
use seawall_rate_limit::{RateLimitSettings, Sharing};

pub use client::{ClientRules, TimeoutRules};
pub use load::RulesError;
use redis::RedisSettings;
pub use server::{ServerRules, ServerTimeout};

settings! {
    /// The settings of every stack. A name that is not here has the defaults.
    ///
    /// ```
    /// use seawall_stack::{ClientRules, Rules};
    ///
    /// let built = Rules::default().with_client("ads", ClientRules::default().retry(None));
    /// assert_eq!(built, Rules::from_toml("client.ads.retry = false")?);
    /// # Ok::<(), seawall_stack::RulesError>(())
    /// ```
    pub struct Rules {
        /// The `[server.NAME]` tables.
        server: BTreeMap<String, ServerRules> = BTreeMap::new(),
        /// The `[client.NAME]` tables.
        client: BTreeMap<String, ClientRules> = BTreeMap::new(),
        /// The `[redis]` table, for the rate limits that are `shared`.
        redis: Option<RedisSettings> = None,
    }
}

impl Rules {
    /// Sets the rules of the server called `name`.
    #[must_use]
    pub fn with_server(mut self, name: impl Into<String>, rules: ServerRules) -> Rules {
        self.server.insert(name.into(), rules);
        self
    }

    /// Sets the rules of the client called `name`.
    #[must_use]
    pub fn with_client(mut self, name: impl Into<String>, rules: ClientRules) -> Rules {
        self.client.insert(name.into(), rules);
        self
    }

    /// Checks that every setting can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        for (name, rules) in &self.server {
            rules.validate().map_err(|error| error.within(name).within("server"))?;
        }
        for (name, rules) in &self.client {
            rules.validate().map_err(|error| error.within(name).within("client"))?;
        }
        let servers = self.server.values().flat_map(|rules| &rules.rate_limit);
        let mut limits = servers.chain(self.client.values().flat_map(|rules| &rules.rate_limit));
        let has_store = self.redis.is_some() || !limits.any(|limit| limit.shared);
        SettingError::require(
            has_store,
            "redis",
            "must say where Redis is, as a rate limit is `shared`",
        )?;
        stage("redis", self.redis.as_ref(), RedisSettings::validate)
    }

    pub(crate) fn sharing(&self, registry: &Registry) -> Result<Option<Sharing>, SettingError> {
        self.redis
            .as_ref()
            .map(|redis| redis.sharing(registry.resource("rate-limit-store")))
            .transpose()
    }
}

/// Checks a stage that may be turned off.
fn stage<T>(
    name: &str,
    settings: Option<&T>,
    validate: impl Fn(&T) -> Result<(), SettingError>,
) -> Result<(), SettingError> {
    settings.map_or(Ok(()), validate).map_err(|error| error.within(name))
}

fn rate_limits(limits: &[RateLimitSettings]) -> Result<(), SettingError> {
    for (index, limit) in limits.iter().enumerate() {
        stage(&format!("rate_limit[{index}]"), Some(limit), RateLimitSettings::validate)?;
    }
    stage("rate_limit", Some(&limits), |limits| RateLimitSettings::validate_all(limits))
}
