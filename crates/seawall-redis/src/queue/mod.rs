//! A write-behind queue's log on a Redis stream, which several nodes share.

mod persistence;
mod store;

use std::time::Duration;

use seawall_core::{BoxError, SettingError, settings};

use crate::RedisSettings;

pub use store::StreamStore;

settings! {
    /// How a queue uses Redis.
    pub struct StreamSettings {
        /// How long a node keeps the right to drain without renewing it, and so how long the
        /// drain stands still when that node dies. The default is 5 s.
        lease: Duration = Duration::from_secs(5),
        /// The longest wait for Redis, which includes its disk. The default is 2 s.
        timeout: Duration = Duration::from_secs(2),
        /// How often a node looks for what the others have queued. The default is 100 ms.
        poll_interval: Duration = Duration::from_millis(100),
        /// Starts without checking that Redis syncs each write and evicts none.
        trust_persistence: bool = false,
    }
}

impl StreamSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let leases = Duration::from_millis(10)..=Duration::from_secs(3600);
        SettingError::require(leases.contains(&self.lease), "lease", "must be from 10 ms to 1 h")?;
        SettingError::positive(self.timeout, "timeout")?;
        SettingError::positive(self.poll_interval, "poll_interval")
    }
}

impl RedisSettings {
    /// Opens the store of the write-behind queue `name`. Nodes that give the same name share it.
    ///
    /// It fails if Redis cannot be reached, or is older than 7.0. It fails with a [`SettingError`]
    /// if Redis could lose a write that it has acknowledged.
    pub async fn queue(
        &self,
        name: &str,
        settings: StreamSettings,
    ) -> Result<StreamStore, BoxError> {
        self.validate()?;
        settings.validate()?;
        // The name is the hash tag that keeps the queue's keys on one node.
        let is_tag = !name.is_empty() && !name.contains(['{', '}']);
        SettingError::require(is_tag, "name", "must not be empty or have braces")?;
        StreamStore::open(self, name, settings).await
    }
}
