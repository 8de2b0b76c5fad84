//! Rules in a ZooKeeper node.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};
use seawall_core::{BoxError, Secret, SettingError};
use seawall_stack::Format;
use seawall_stack::document::LARGEST;
use zookeeper_client::{Acls, Client, CreateMode, Error, Stat, TlsOptions};

use crate::net::slot::Slot;
use crate::task::blocking;
use crate::{Content, Origin, Source, Stored, Tls};

const MISSING: &str = "missing";
const NO_SESSION: &str = "no server grants a session; the debug log of `zookeeper_client` says why";

/// A node in ZooKeeper.
///
/// ```
/// let source = seawall_sources::ZooKeeper::new("a:2181,b:2181", "/shop/rules.toml")?;
/// # Ok::<(), seawall_core::SettingError>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct ZooKeeper {
    addresses: String,
    path: String,
    login: Option<Secret>,
    tls: Option<Tls>,
    format: Option<Format>,
    session: Slot<Client>,
}

/// A node's own version starts again when it is made anew, so the transaction goes with it.
fn version_of(stat: Option<&Stat>) -> String {
    stat.map_or(MISSING.into(), |stat| format!("{} {}", stat.version, stat.mzxid))
}

fn tls_options(tls: &Tls) -> Result<TlsOptions, BoxError> {
    // The client panics if rustls has two providers built in and the process has chosen neither.
    let _chosen_already = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let pems = tls.pems()?;
    let options = TlsOptions::new().with_pem_ca(&pems.ca.ok_or("its TLS needs a `ca`")?)?;
    let Some((chain, key)) = pems.identity else { return Ok(options) };
    // The parser's own error can quote the file.
    Ok(options.with_pem_identity(&chain, &key).map_err(|_| "the identity's files are not PEM")?)
}

impl ZooKeeper {
    /// The node at `path` in the ensemble with these `addresses`, such as `"a:2181,b:2181"`.
    pub fn new(addresses: &str, path: &str) -> Result<ZooKeeper, SettingError> {
        let is_plain = !addresses.is_empty() && !addresses.contains('@');
        SettingError::require(is_plain, "address", "must be host:port, with no password")?;
        let is_node = path.starts_with('/') && !path.ends_with('/');
        SettingError::require(is_node, "path", "must be like /shop/rules")?;
        let (addresses, path, session) = (addresses.replace(' ', ""), path.into(), Slot::empty());
        Ok(ZooKeeper { addresses, path, login: None, tls: None, format: None, session })
    }

    /// Logs in with the `digest` scheme. Nodes that a save creates are then closed to others.
    pub fn login(self, user: &str, password: impl Into<Secret>) -> ZooKeeper {
        ZooKeeper { login: Some(format!("{user}:{}", password.into().expose()).into()), ..self }
    }

    /// Connects with TLS, which needs a [`ca`](Tls::ca).
    pub fn tls(self, tls: Tls) -> ZooKeeper {
        ZooKeeper { tls: Some(tls), ..self }
    }

    /// Says what language the rules are in. By default the path's ending tells, or else it is TOML.
    pub fn format(self, format: Format) -> ZooKeeper {
        ZooKeeper { format: Some(format), ..self }
    }

    async fn session(&self) -> Result<Arc<Client>, BoxError> {
        let connect = async {
            let connector = Client::connector().with_fail_eagerly();
            let connected = match self.tls.clone() {
                Some(tls) => {
                    let options = blocking(move || tls_options(&tls)).await?;
                    connector.with_tls(options).secure_connect(&self.addresses).await
                }
                None => connector.connect(&self.addresses).await,
            };
            let client = match connected {
                Err(Error::NoHosts) => return Err(NO_SESSION.into()),
                connected => connected?,
            };
            // Sent along with the handshake, its answer can overtake the handshake's.
            if let Some(login) = &self.login {
                client.auth("digest", login.expose().as_bytes()).await?;
            }
            Ok(client)
        };
        self.session.get_or(connect).await
    }

    async fn create(&self, client: &Client, text: &str) -> Result<(), Error> {
        let acls = if self.login.is_some() { Acls::creator_all() } else { Acls::anyone_all() };
        let options = CreateMode::Persistent.with_acls(acls);
        let parent = self.path.rsplit_once('/').map_or("", |(parent, _)| parent);
        match client.create(&self.path, text.as_bytes(), &options).await {
            Err(Error::NoNode) => client.mkdir(parent, &options).await?,
            created => return created.map(drop),
        }
        client.create(&self.path, text.as_bytes(), &options).await.map(drop)
    }
}

impl Source for ZooKeeper {
    fn origin(&self) -> Origin {
        Origin::new("zookeeper", format!("{}{}", self.addresses, self.path)).or_in(self.format)
    }

    async fn read(&self) -> Result<Stored, BoxError> {
        let client = self.session().await?;
        // The server of a new session may lag behind the one that took a write.
        client.sync(&self.path).await?;
        let stat = client.check_stat(&self.path).await?;
        if stat.as_ref().is_some_and(|stat| stat.data_length as usize > LARGEST) {
            return Ok(Stored { content: Content::TooLarge, version: version_of(stat.as_ref()) });
        }
        let (content, stat) = match client.get_data(&self.path).await {
            Err(Error::NoNode) => (Content::Missing, None),
            read => read.map(|(bytes, stat)| (Content::Bytes(bytes), Some(stat)))?,
        };
        Ok(Stored { content, version: version_of(stat.as_ref()) })
    }

    async fn changed(&self, seen: &str) -> Result<(), BoxError> {
        let client = self.session().await?;
        let mut state = client.state_watcher();
        let (stat, watcher) = client.check_and_watch_stat(&self.path).await?;
        if version_of(stat.as_ref()) != seen {
            return Ok(());
        }
        // A session holds nothing of ours, so a new one is simpler than waiting for its fate.
        match select(pin!(state.changed()), pin!(watcher.changed())).await {
            Either::Left((state, _)) => Err(format!("the session is {state}").into()),
            Either::Right(_) => Ok(()),
        }
    }

    async fn replace(&self, seen: &str, text: &str) -> Result<bool, BoxError> {
        let client = self.session().await?;
        let stat = client.check_stat(&self.path).await?;
        if version_of(stat.as_ref()) != seen {
            return Ok(false);
        }
        let written = match stat {
            Some(stat) => {
                client.set_data(&self.path, text.as_bytes(), Some(stat.version)).await.map(drop)
            }
            None => self.create(&client, text).await,
        };
        match written {
            Err(Error::BadVersion | Error::NodeExists | Error::NoNode) => Ok(false),
            written => Ok(written.map(|()| true)?),
        }
    }

    fn disconnect(&self) {
        self.session.clear();
    }
}
