//! The keys that rules can name in an HTTP request.

use std::hash::Hasher;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use http::Request;
use http::header::{COOKIE, HOST};
use seawall_core::key::{KeyBy, Keys};
use seawall_core::shareable;
use seawall_core::shared::Shared;

use crate::ClientIp;

/// Finds a rule's `key` in an HTTP or gRPC request.
#[derive(Clone, Debug)]
pub struct HttpKeys(Shared<State>);

#[derive(Debug)]
struct State {
    client_ip: ClientIp,
    logged_no_peer: AtomicBool,
}

shareable!(State);

impl HttpKeys {
    /// Keys for which `client_ip` says who is calling.
    pub fn new(client_ip: ClientIp) -> HttpKeys {
        HttpKeys(Shared::new(State { client_ip, logged_no_peer: AtomicBool::new(false) }))
    }

    #[cold]
    fn log_no_peer(&self) {
        if !self.0.logged_no_peer.swap(true, Relaxed) {
            tracing::error!(
                target: "seawall",
                "a rule is keyed by IP, but requests carry no peer address, so all callers share \
                 one quota. With axum, serve \
                 `app.into_make_service_with_connect_info::<SocketAddr>()`. With hyper, insert \
                 the peer's `SocketAddr` into each request's extensions."
            );
        }
    }
}

impl Default for HttpKeys {
    fn default() -> HttpKeys {
        HttpKeys::new(ClientIp::default())
    }
}

impl<B> Keys<Request<B>> for HttpKeys {
    #[inline]
    fn write_key(&self, request: &Request<B>, by: &KeyBy, sink: &mut impl Hasher) -> bool {
        match by {
            KeyBy::Ip => match self.0.client_ip.of(request) {
                Some(IpAddr::V4(address)) => sink.write(&address.octets()),
                // One subscriber has a whole /64 to choose addresses from.
                Some(IpAddr::V6(address)) => sink.write(&address.octets()[..8]),
                None => {
                    self.log_no_peer();
                    return false;
                }
            },
            KeyBy::Header(name) => {
                let Some(value) = request.headers().get(name) else { return false };
                sink.write(value.as_bytes());
            }
            KeyBy::Cookie(name) => {
                let lines = request.headers().get_all(COOKIE).into_iter();
                let mut pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
                let value = pairs.find_map(|pair| {
                    pair.trim_ascii().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
                });
                let Some(value) = value else { return false };
                sink.write(value);
            }
            KeyBy::Host => {
                let authority = request.uri().authority().map(|it| it.as_str().as_bytes());
                let header = || request.headers().get(HOST).map(|it| it.as_bytes());
                let Some(host) = authority.or_else(header) else { return false };
                let after_credentials = host.iter().rev().take_while(|&&byte| byte != b'@');
                after_credentials.for_each(|byte| sink.write_u8(byte.to_ascii_lowercase()));
            }
        }
        true
    }
}
