//! A `[write_behind.NAME]` table: a queue's settings, and beside them, where it is stored.

use std::path::PathBuf;

use seawall_core::SettingError;
use seawall_core::settings::read::serde::de::MapAccess;
use seawall_core::settings::read::{
    Detail, Entries, Field, FieldShape, Item, Table, TableShape, Value,
};
use seawall_write_behind::WriteBehindSettings;

use super::optional::StreamSettings;
use super::validate::stage;

/// A `[write_behind.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WriteBehindRules {
    /// The file that holds the queue. There is no default, as a file that moved with the working
    /// directory would leave its writes behind.
    pub file: Option<PathBuf>,
    /// Keeps the queue in the Redis of the `[redis]` table, in place of a file.
    pub redis: Option<StreamSettings>,
    /// The other fields of the table.
    pub settings: WriteBehindSettings,
}

impl WriteBehindRules {
    /// Checks that every setting can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let has_one = self.file.is_some() != self.redis.is_some();
        SettingError::require(has_one, "file", "or else `redis` must be set, and not both")?;
        stage("redis", self.redis.as_ref(), StreamSettings::validate)?;
        self.settings.validate()
    }
}

impl Table for WriteBehindRules {
    fn names() -> impl Iterator<Item = &'static str> {
        ["file", "redis"].into_iter().chain(WriteBehindSettings::names())
    }

    fn read_field<'de, A: MapAccess<'de>>(
        &mut self,
        name: &str,
        table: &mut A,
    ) -> Result<(), A::Error> {
        match name {
            "file" => self.file = table.next_value::<Item<_>>()?.0,
            "redis" => self.redis = table.next_value::<Item<_>>()?.0,
            _ => self.settings.read_field(name, table)?,
        }
        Ok(())
    }

    fn entries(&self, detail: Detail) -> Entries {
        let store = [("file", self.file.write(detail)), ("redis", self.redis.write(detail))];
        let store = store.into_iter().filter(|(_, value)| *value != Value::Bool(false));
        store
            .map(|(name, value)| (name.into(), value))
            .chain(self.settings.entries(detail))
            .collect()
    }

    fn describe() -> TableShape {
        let Self { file, redis, .. } = Self::default();
        let mut fields = vec![
            FieldShape::new("file", "The file that holds the queue.", &file),
            FieldShape::new("redis", "Keeps the queue in Redis, in place of a file.", &redis),
        ];
        fields.extend(WriteBehindSettings::describe().fields);
        TableShape { name: "WriteBehindRules", doc: "A `[write_behind.NAME]` table.", fields }
    }
}
