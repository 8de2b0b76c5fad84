//! A `[write_behind.NAME]` table: a queue's settings, and beside them, where it is stored.

use std::fmt;
use std::path::PathBuf;

use seawall_core::SettingError;
use seawall_core::settings::read::serde::Deserializer;
use seawall_core::settings::read::serde::de::value::MapAccessDeserializer;
use seawall_core::settings::read::serde::de::{
    DeserializeSeed, IntoDeserializer, MapAccess, Visitor,
};
use seawall_core::settings::read::{Field, Item};
use seawall_write_behind::WriteBehindSettings;

use super::optional::StreamSettings;
use super::stage;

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

impl Field for WriteBehindRules {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(WriteBehindRules::default())
    }
}

impl<'de> Visitor<'de> for WriteBehindRules {
    type Value = WriteBehindRules;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of settings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, table: A) -> Result<Self, A::Error> {
        self.settings = Field::read(MapAccessDeserializer::new(Sifted(table, &mut self)))?;
        Ok(self)
    }
}

/// A table that gives the store's fields to the rules, and the rest to its reader.
struct Sifted<'a, A>(A, &'a mut WriteBehindRules);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sifted<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(name) = self.0.next_key::<String>()? {
            match &*name {
                "file" => self.1.file = self.0.next_value::<Item<_>>()?.0,
                "redis" => self.1.redis = self.0.next_value::<Item<_>>()?.0,
                _ => return seed.deserialize(name.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}
