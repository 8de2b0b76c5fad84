//! The rules document: the settings of every stack, by name.

mod client;
mod files;
mod optional;
mod route;
mod schema;
mod server;
mod validate;
mod write;
#[cfg(feature = "write-behind")]
pub(crate) mod write_behind;

use std::collections::BTreeMap;

use seawall_batch::BatchSettings;
use seawall_cache::CacheSettings;
use seawall_core::settings;
use seawall_defer::DeferSettings;
use seawall_http::RequestCheckSettings;
use seawall_isolate::{IsolateSettings, PoolSettings};
use seawall_mark::MarkSettings;
use seawall_outlier::OutlierSettings;
use seawall_reset::ResetSettings;
use seawall_switch::{GraySettings, Level, SwitchSettings};

pub use crate::document::RulesError;
use crate::named::settings_of;
pub use client::{ClientRules, TimeoutRules};
pub use files::FileRole;
use optional::{RedisSettings, WriteBehindRules};
pub(crate) use route::RouteName;
pub use route::RouteRules;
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
        /// The `[switch.NAME]` tables.
        switch: BTreeMap<String, SwitchSettings> = BTreeMap::new(),
        /// Turns off every automatic switch below this level. By default, none.
        switch_off_below: Option<Level> = None,
        /// The `[cache.NAME]` tables.
        cache: BTreeMap<String, CacheSettings> = BTreeMap::new(),
        /// The `[batch.NAME]` tables.
        batch: BTreeMap<String, BatchSettings> = BTreeMap::new(),
        /// The `[gray.NAME]` tables.
        gray: BTreeMap<String, GraySettings> = BTreeMap::new(),
        /// The `[pool.NAME]` tables.
        pool: BTreeMap<String, PoolSettings> = BTreeMap::new(),
        /// The `[isolate.NAME]` tables.
        isolate: BTreeMap<String, IsolateSettings> = BTreeMap::new(),
        /// The `[reset.NAME]` tables.
        reset: BTreeMap<String, ResetSettings> = BTreeMap::new(),
        /// The `[outlier.NAME]` tables.
        outlier: BTreeMap<String, OutlierSettings> = BTreeMap::new(),
        /// The `[mark.NAME]` tables.
        mark: BTreeMap<String, MarkSettings> = BTreeMap::new(),
        /// The `[check.NAME]` tables, or lists of them.
        check: BTreeMap<String, Vec<RequestCheckSettings>> = BTreeMap::new(),
        /// The `[defer.NAME]` tables.
        defer: BTreeMap<String, DeferSettings> = BTreeMap::new(),
        /// The `[job.NAME]` tables.
        job: BTreeMap<String, JobRules> = BTreeMap::new(),
        /// The `[write_behind.NAME]` tables.
        write_behind: BTreeMap<String, WriteBehindRules> = BTreeMap::new(),
        /// The `[redis]` table, for what is `shared`.
        redis: Option<RedisSettings> = None,
    }
}

settings! {
    /// A `[job.NAME]` table.
    pub struct JobRules {
        /// Holds the job before its next run or at its next checkpoint.
        paused: bool = false,
    }
}

impl Rules {
    /// The rules of the server called `name`: its own, its longest pattern's, or the defaults.
    pub fn server_rules(&self, name: &str) -> ServerRules {
        settings_of(&self.server, name)
    }

    /// The rules of the client called `name`: its own, its longest pattern's, or the defaults.
    pub fn client_rules(&self, name: &str) -> ClientRules {
        settings_of(&self.client, name)
    }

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
}

/// The names of those `stages` that are on.
fn on(stages: &[(&'static str, bool)]) -> Vec<&'static str> {
    stages.iter().filter(|(_, is_on)| *is_on).map(|&(name, _)| name).collect()
}
