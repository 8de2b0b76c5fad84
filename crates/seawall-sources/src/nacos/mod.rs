//! Rules in Nacos's configuration service, through `nacos-sdk`.

mod client;
mod gate;
mod login;
mod session;
mod source;

use seawall_core::{Secret, SettingError};
use seawall_stack::Format;
use tokio::sync::{Mutex, OnceCell};

use crate::Tls;
use crate::net::address::Address;
use crate::net::dialer::Dialer;
use crate::net::slot::Slot;
use client::{Client, SharedToken};
use login::Login;
use session::Session;

const GRPC_PORT_OFFSET: u16 = 1000;

/// A configuration item in Nacos 2 or later.
///
/// The clients of `nacos-sdk` cannot be stopped, so make one of these and keep it.
///
/// ```
/// let source = seawall_sources::Nacos::new("127.0.0.1:8848", "shop.toml")?.group("RULES");
/// # Ok::<(), seawall_core::SettingError>(())
/// ```
#[must_use]
pub struct Nacos {
    http: Dialer,
    grpc: Dialer,
    data_id: String,
    group: String,
    namespace: String,
    login: Option<Login>,
    format: Option<Format>,
    token: SharedToken,
    /// Reads and writes. It never listens, so the SDK never answers it from a cache.
    reader: OnceCell<Client>,
    listener: OnceCell<Client>,
    session: Slot<Session>,
    /// Two sessions that opened at once would take each other's clients.
    opening: Mutex<()>,
}

impl Nacos {
    /// The item `data_id` at one or more `addresses`, such as `"a:8848,b:8848"`.
    pub fn new(addresses: &str, data_id: &str) -> Result<Nacos, SettingError> {
        SettingError::require(!data_id.is_empty(), "data_id", "must not be empty")?;
        let http = Dialer::of_urls(addresses)?;
        let shifted =
            |it: &Address| Address { port: it.port.saturating_add(GRPC_PORT_OFFSET), ..it.clone() };
        Ok(Nacos {
            grpc: Dialer::new(http.addresses.iter().map(shifted).collect(), http.tls.clone()),
            http,
            data_id: data_id.into(),
            group: "DEFAULT_GROUP".into(),
            namespace: String::new(),
            login: None,
            format: None,
            token: SharedToken::default(),
            reader: OnceCell::new(),
            listener: OnceCell::new(),
            session: Slot::empty(),
            opening: Mutex::new(()),
        })
    }

    /// The item's group. The default is `DEFAULT_GROUP`.
    pub fn group(self, group: impl Into<String>) -> Nacos {
        Nacos { group: group.into(), ..self }
    }

    /// The ID of the item's namespace. The default is the public one.
    pub fn namespace(self, namespace: impl Into<String>) -> Nacos {
        Nacos { namespace: namespace.into(), ..self }
    }

    /// The servers' gRPC port. The default is 1000 above the port in each address.
    pub fn grpc_port(mut self, port: u16) -> Nacos {
        self.grpc.addresses.iter_mut().for_each(|address| address.port = port);
        self
    }

    /// Logs in with this password.
    pub fn login(self, user: &str, password: impl Into<Secret>) -> Nacos {
        Nacos { login: Some(Login { user: user.into(), password: password.into() }), ..self }
    }

    /// Connects with TLS, both for gRPC and to log in.
    pub fn tls(mut self, tls: Tls) -> Nacos {
        (self.http.tls, self.grpc.tls) = (Some(tls.clone()), Some(tls));
        self
    }

    /// Says what language the rules are in. By default the ID's ending tells, or else it is TOML.
    pub fn format(self, format: Format) -> Nacos {
        Nacos { format: Some(format), ..self }
    }
}

impl std::fmt::Debug for Nacos {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Nacos")
            .field("origin", &crate::Source::origin(self))
            .field("login", &self.login)
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
