//! The `[redis]` table, or without the `redis` feature, an error that says what is missing.

#[cfg(feature = "redis")]
pub(super) use seawall_redis::RedisSettings;

#[cfg(not(feature = "redis"))]
pub(super) use absent::RedisSettings;

#[cfg(not(feature = "redis"))]
mod absent {
    use seawall_core::settings::read::Field;
    use seawall_core::settings::read::serde::{Deserializer, de::Error};
    use seawall_core::{Resource, SettingError};
    use seawall_rate_limit::Sharing;

    /// There are none without the `redis` feature.
    #[derive(Clone, Debug, PartialEq)]
    pub enum RedisSettings {}

    impl RedisSettings {
        pub(crate) fn validate(&self) -> Result<(), SettingError> {
            match *self {}
        }

        pub(crate) fn sharing(&self, _: Resource) -> Result<Sharing, SettingError> {
            match *self {}
        }
    }

    impl Field for RedisSettings {
        fn read<'de, D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
            Err(Error::custom("needs Seawall's `redis` feature"))
        }
    }
}
