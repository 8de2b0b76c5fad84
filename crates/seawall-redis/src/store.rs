use std::future::Future;
use std::pin::Pin;
use std::time::Duration;

use redis::Script;
use seawall_core::{BoxError, Secret, SettingError};
use seawall_rate_limit::{Algorithm, Grant, LeaseRequest, Store};
use sha2::{Digest, Sha256};

use crate::RedisSettings;
use crate::connection::{Connection, Target};

/// The version of the keys' names and contents.
const FORMAT: &str = "v1";

pub(crate) struct RedisStore {
    connection: Connection,
    script: Script,
    prefix: String,
    /// Fed with the secret, and cloned for each key.
    salted: Sha256,
}

impl RedisStore {
    pub(crate) fn new(settings: &RedisSettings) -> Result<RedisStore, SettingError> {
        let secret = settings.secret.as_ref().map_or("", Secret::expose);
        Ok(RedisStore {
            connection: Connection::new(Target::new(settings)?, Duration::ZERO),
            script: Script::new(include_str!("lease.lua")),
            prefix: settings.prefix.clone(),
            salted: Sha256::new_with_prefix(Sha256::digest(secret)),
        })
    }

    fn name(&self, ask: &LeaseRequest, kind: &str) -> String {
        // Braces from a path pattern would choose the cluster's slot.
        let limit = ask.limit.replace('{', "(").replace('}', ")");
        let digest = |key: &[u8]| {
            let digest = self.salted.clone().chain_update(key).finalize();
            digest[..16].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        };
        format!(
            "{}:{FORMAT}:{limit}:{kind}:{}",
            self.prefix,
            ask.key.as_deref().map_or("-".into(), digest)
        )
    }
}

impl Store for RedisStore {
    fn lease(
        &self,
        ask: LeaseRequest,
    ) -> Pin<Box<dyn Future<Output = Result<Grant, BoxError>> + Send + '_>> {
        Box::pin(async move {
            let kind = match ask.algorithm {
                Algorithm::TokenBucket | Algorithm::LeakyBucket => "bucket",
                Algorithm::FixedWindow => "fixed",
                Algorithm::SlidingWindow => "sliding",
            };
            let (quota, micros) = (ask.quota, |nanos: u64| nanos.div_ceil(1000));
            let mut call = self.script.key(self.name(&ask, kind));
            call.arg(kind).arg(&[
                quota.count,
                micros(quota.period),
                quota.burst,
                micros(quota.warm_up),
            ]);
            call.arg(&[ask.least, ask.most, ask.refund]);
            let (tokens, remaining, next) = self.connection.run(&call).await?;
            Ok(Grant { tokens, remaining, next: Duration::from_micros(next) })
        })
    }
}
