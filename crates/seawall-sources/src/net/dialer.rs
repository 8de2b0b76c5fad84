//! Connecting to one of a centre's servers, with or without TLS.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use seawall_core::BoxError;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::address::Address;
use super::connector::{Connector, load};
use crate::Tls;
use crate::task::blocking;

/// How long a server may take to accept, while there are others to try.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Line {
    pub(crate) stream: Box<dyn Stream>,
    #[cfg(feature = "_http")]
    pub(crate) server: Address,
}

#[derive(Debug)]
pub(crate) struct Dialer {
    pub(crate) addresses: Vec<Address>,
    pub(crate) tls: Option<Tls>,
    preferred: AtomicUsize,
    loaded: Mutex<Option<Connector>>,
}

impl Dialer {
    pub(crate) fn new(addresses: Vec<Address>, tls: Option<Tls>) -> Dialer {
        Dialer { addresses, tls, preferred: AtomicUsize::new(0), loaded: Mutex::new(None) }
    }

    /// Connects to the first server that accepts, and asks TLS for `protocol` if there is one.
    pub(crate) async fn dial(&self, protocol: Option<&str>) -> Result<Line, BoxError> {
        let preferred = || &self.addresses[self.preferred.load(Relaxed) % self.addresses.len()];
        for _others in 1..self.addresses.len() {
            match tokio::time::timeout(PATIENCE, self.dial_at(preferred(), protocol)).await {
                Ok(Ok(line)) => return Ok(line),
                _ => self.preferred.fetch_add(1, Relaxed),
            };
        }
        self.dial_at(preferred(), protocol).await
    }

    pub(crate) async fn dial_at(
        &self,
        address: &Address,
        protocol: Option<&str>,
    ) -> Result<Line, BoxError> {
        let stream = TcpStream::connect((&*address.host, address.port)).await?;
        stream.set_nodelay(true)?;
        Ok(Line {
            #[cfg(feature = "_http")]
            server: address.clone(),
            stream: self.secure(stream, &address.host, protocol).await?,
        })
    }

    async fn secure(
        &self,
        stream: TcpStream,
        host: &str,
        protocol: Option<&str>,
    ) -> Result<Box<dyn Stream>, BoxError> {
        let Some(tls) = self.tls.clone() else { return Ok(Box::new(stream)) };
        let loaded = self.loaded.lock().clone();
        let loaded = match loaded {
            Some(loaded) => loaded,
            None => blocking(move || load(&tls)).await?,
        };
        *self.loaded.lock() = Some(loaded.clone());
        let connector = loaded.0.with_alpn(protocol.into_iter().map(Into::into).collect());
        Ok(Box::new(connector.connect(ServerName::try_from(host.to_owned())?, stream).await?))
    }

    /// Tries another server next, with freshly read certificates.
    pub(crate) fn move_on(&self) {
        self.preferred.fetch_add(1, Relaxed);
        self.loaded.lock().take();
    }
}

impl fmt::Display for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.addresses.iter().map(Address::to_string).collect::<Vec<_>>().join(","))
    }
}
