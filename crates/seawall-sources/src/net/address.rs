//! Where a server listens.

use std::fmt;

use seawall_core::SettingError;

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Address {
    /// Reads `host:port`. The error does not repeat `text`, which might hold a password.
    pub(crate) fn parse(text: &str) -> Result<Address, SettingError> {
        let authority = text.trim().parse::<http::uri::Authority>().ok();
        let address = authority.filter(|_| !text.contains('@')).and_then(|it| {
            Some(Address { host: it.host().trim_matches(['[', ']']).into(), port: it.port_u16()? })
        });
        address.ok_or_else(|| SettingError::new("address", "must be host:port, with no password"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
