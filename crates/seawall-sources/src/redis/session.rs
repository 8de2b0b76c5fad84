//! A connection on which Redis tells of writes to the keys that were read, if it can.

use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, ErrorKind, ProtocolVersion, RedisConnectionInfo, RedisError, RedisResult,
};
use seawall_core::BoxError;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::net::address::Address;
use crate::net::dialer::{Dialer, Stream};

const POLL_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Session {
    pub(super) connection: MultiplexedConnection,
    /// Woken by a write or by the connection's end, if Redis tracks this client.
    pushed: Option<Arc<Notify>>,
    _driver: JoinSet<()>,
}

/// Old servers and proxies say so in many words.
fn lacks_resp3(error: &RedisError) -> bool {
    error.kind() == ErrorKind::RESP3NotSupported || matches!(error.code(), Some("ERR" | "NOPROTO"))
}

/// Redis quotes the arguments of a command that it does not know, be they a password or rules.
pub(super) fn plainly(error: RedisError) -> BoxError {
    error.to_string().split(", with args").next().unwrap_or_default().into()
}

impl Session {
    /// Connects to the `node` that a cluster has named, or else to any.
    pub(super) async fn open(
        dialer: &Dialer,
        node: Option<&Address>,
        login: &RedisConnectionInfo,
    ) -> Result<Session, BoxError> {
        let dial = async || match node {
            Some(node) => dialer.dial_at(node, None).await,
            None => dialer.dial(None).await,
        };
        match Session::over(dial().await?.stream, login, ProtocolVersion::RESP3).await {
            Err(error) if lacks_resp3(&error) => {
                Session::over(dial().await?.stream, login, ProtocolVersion::RESP2).await
            }
            opened => opened,
        }
        .map_err(plainly)
    }

    async fn over(
        stream: Box<dyn Stream>,
        login: &RedisConnectionInfo,
        protocol: ProtocolVersion,
    ) -> RedisResult<Session> {
        let (pushed, pushes) = (Arc::new(Notify::new()), protocol == ProtocolVersion::RESP3);
        let mut config = AsyncConnectionConfig::new().set_response_timeout(None);
        if pushes {
            let pushed = pushed.clone();
            config = config.set_push_sender(move |_| {
                pushed.notify_one();
                Ok::<_, ()>(())
            });
        }
        let login = login.clone().set_protocol(protocol);
        let (mut connection, driver) =
            MultiplexedConnection::new_with_config(&login, stream, config).await?;
        let mut _driver = JoinSet::new();
        _driver.spawn(driver);

        // Unlike keyspace notifications, this needs no setting on the server.
        let mut tracking = redis::cmd("CLIENT");
        tracking.arg("TRACKING").arg("ON");
        let is_tracked = pushes && tracking.exec_async(&mut connection).await.is_ok();
        Ok(Session { connection, pushed: is_tracked.then_some(pushed), _driver })
    }

    /// Waits until it is worth looking again at a key that has been read.
    pub(super) async fn stirred(&self) {
        match &self.pushed {
            Some(pushed) => pushed.notified().await,
            None => tokio::time::sleep(POLL_EVERY).await,
        }
    }
}
