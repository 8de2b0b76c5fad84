use std::sync::Arc;

use seawall_core::{BoxError, SettingError};
use seawall_write_behind::{FileStore, WriteBehind};
use tokio::sync::OnceCell;

use crate::Seawall;

impl Seawall {
    /// The queue called `name`, which the first call opens where its rules say. It stays open for
    /// as long as this `Seawall` or a handle to it is kept.
    pub async fn write_behind(&self, name: &str) -> Result<WriteBehind, BoxError> {
        let opened = self.0.named.get("write_behind", name, || Ok(Arc::new(OnceCell::new())));
        opened.get_or_try_init(|| self.open_queue(name)).await.cloned()
    }

    async fn open_queue(&self, name: &str) -> Result<WriteBehind, BoxError> {
        let rules = self.0.rules.write_behind.get(name).cloned().unwrap_or_default();
        #[cfg(feature = "redis")]
        if let (Some(stream), Some(redis)) = (rules.redis, &self.0.rules.redis) {
            let store = redis.queue(name, stream).await?;
            return WriteBehind::open(self.registry(), name, rules.settings, store).await;
        }
        let unplaced = || {
            SettingError::new(
                format!("write_behind.{name}.file"),
                "must say where the queue is kept",
            )
        };
        let file = rules.file.ok_or_else(unplaced)?;
        // After a crash, opening reads the whole file.
        let store = tokio::task::spawn_blocking(|| FileStore::open(file)).await??;
        WriteBehind::open(self.registry(), name, rules.settings, store).await
    }
}
