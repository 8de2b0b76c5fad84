//! Rules in a Redis key.

mod session;

use std::fmt;
use std::sync::Arc;

use redis::{ConnectionAddr, FromRedisValue, IntoConnectionInfo, RedisConnectionInfo};
use seawall_core::{BoxError, Secret, SettingError};
use seawall_stack::Format;
use seawall_stack::document::LARGEST;

use crate::net::address::Address;
use crate::net::dialer::Dialer;
use crate::net::slot::Slot;
use crate::{Content, Origin, Source, Stored, Tls};
use session::{Session, plainly};

/// A string in Redis or Valkey, alone or in a cluster. A plain `SET` is enough to change it.
///
/// ```
/// let source = seawall_sources::Redis::new("redis://:s3cret@127.0.0.1:6379/2", "shop:rules")?;
/// # Ok::<(), seawall_core::SettingError>(())
/// ```
#[must_use]
pub struct Redis {
    dialer: Dialer,
    login: RedisConnectionInfo,
    key: String,
    format: Option<Format>,
    session: Slot<Session>,
}

impl Redis {
    /// The `key` at a `url` such as `redis://user:password@host:6379/0`, or `rediss://` for TLS.
    pub fn new(url: &str, key: &str) -> Result<Redis, SettingError> {
        // The TLS is ours, as the client's own would need a process-wide choice of cryptography.
        let secure = url.strip_prefix("rediss://").map(|rest| format!("redis://{rest}"));
        let info = secure.as_deref().unwrap_or(url).into_connection_info().ok();
        let Some((ConnectionAddr::Tcp(host, port), info)) = info.map(|it| (it.addr().clone(), it))
        else {
            return Err(SettingError::new("url", "must be like redis://user:password@host:6379/0"));
        };
        SettingError::require(!key.is_empty(), "key", "must not be empty")?;
        let dialer = Dialer::new(vec![Address { host, port }], secure.map(|_| Tls::default()));
        let login = info.redis_settings().clone();
        Ok(Redis { dialer, login, key: key.into(), format: None, session: Slot::empty() })
    }

    /// Adds nodes of the same cluster, such as `"b:6379,c:6379"`, for when the first is down.
    pub fn other_nodes(mut self, addresses: &str) -> Result<Redis, SettingError> {
        for address in addresses.split(',') {
            self.dialer.addresses.push(Address::parse(address)?);
        }
        Ok(self)
    }

    /// Logs in with this password, in place of any in the URL.
    pub fn password(self, password: impl Into<Secret>) -> Redis {
        Redis { login: self.login.set_password(password.into().expose()), ..self }
    }

    /// Connects with TLS.
    pub fn tls(mut self, tls: Tls) -> Redis {
        self.dialer.tls = Some(tls);
        self
    }

    /// Says what language the rules are in. By default the key's ending tells, or else it is TOML.
    pub fn format(self, format: Format) -> Redis {
        Redis { format: Some(format), ..self }
    }

    async fn session(&self, node: Option<&Address>) -> Result<Arc<Session>, BoxError> {
        self.session.get_or(Session::open(&self.dialer, node, &self.login)).await
    }

    /// Runs the script on the node that has the key, and gives the session that it ran in.
    async fn run<T: FromRedisValue>(
        &self,
        verb: &str,
        arguments: &[&str],
    ) -> Result<(T, Arc<Session>), BoxError> {
        let mut script = redis::cmd("EVAL");
        script.arg(include_str!("rules.lua")).arg(1).arg(&self.key);
        script.arg(verb).arg(LARGEST).arg(arguments);
        let mut session = self.session(None).await?;
        let mut answer = script.query_async(&mut session.connection.clone()).await;
        if let Some((node, _slot)) = answer.as_ref().err().and_then(|it| it.redirect_node()) {
            // A cluster writes IPv6 addresses without brackets.
            let (host, port) = node.rsplit_once(':').ok_or("the cluster names no node")?;
            self.session.clear();
            session =
                self.session(Some(&Address { host: host.into(), port: port.parse()? })).await?;
            answer = script.query_async(&mut session.connection.clone()).await;
        }
        Ok((answer.map_err(plainly)?, session))
    }
}

impl Source for Redis {
    fn origin(&self) -> Origin {
        let place = format!("{}/{}/{}", self.dialer, self.login.db(), self.key);
        Origin::new("redis", place).or_in(self.format)
    }

    async fn read(&self) -> Result<Stored, BoxError> {
        let ((version, bytes), _) = self.run::<(String, Option<Vec<u8>>)>("read", &[]).await?;
        let unread = if version == "missing" { Content::Missing } else { Content::TooLarge };
        Ok(Stored { content: bytes.map_or(unread, Content::Bytes), version })
    }

    async fn changed(&self, seen: &str) -> Result<(), BoxError> {
        loop {
            let (version, session) = self.run::<String>("version", &[]).await?;
            if version != seen {
                return Ok(());
            }
            session.stirred().await;
        }
    }

    async fn replace(&self, seen: &str, text: &str) -> Result<bool, BoxError> {
        Ok(self.run("replace", &[seen, text]).await?.0)
    }

    fn disconnect(&self) {
        self.session.clear();
        self.dialer.move_on();
    }
}

impl fmt::Debug for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redis").field("place", &self.origin().place).finish_non_exhaustive()
    }
}
