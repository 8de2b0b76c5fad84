//! The keys that rules can name in an HTTP request.

mod values;
mod warnings;

use std::fmt::{self, Display, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use http::{HeaderMap, Request};
use seawall_core::PathPattern;
use seawall_core::key::{KeyBy, KeyText, Keys, caller_of};
use seawall_core::live::Live;
use seawall_core::shareable;
use seawall_core::shared::Shared;

use crate::{ClientIp, Head};
use warnings::Warnings;

/// Finds a rule's `key` in an HTTP or gRPC request.
///
/// A value that is empty, or that is given twice and differently, counts as missing: the handler
/// might read the other one.
pub struct HttpKeys {
    state: Shared<State>,
    functions: Option<Arc<Functions>>,
    route: Option<Shared<Route>>,
}

struct State {
    client_ip: Live<ClientIp>,
    /// Until it is set, the peer is the caller, and `client_ip` need not be read.
    has_had_proxies: AtomicBool,
    warnings: Warnings,
}

struct Route(PathPattern);

shareable!(State);
shareable!(Route);
shareable!(ClientIp);

type KeyFunction = dyn Fn(Head<'_>, &mut KeyText) -> Option<()> + Send + Sync;
type CostFunction = dyn Fn(Head<'_>) -> u32 + Send + Sync;

#[derive(Clone, Default)]
struct Functions {
    keys: Vec<(String, Arc<KeyFunction>)>,
    cost: Option<Arc<CostFunction>>,
}

impl HttpKeys {
    /// Keys for which `client_ip` says who is calling.
    pub fn new(client_ip: ClientIp) -> HttpKeys {
        HttpKeys {
            state: Shared::new(State {
                has_had_proxies: client_ip.has_proxies().into(),
                client_ip: Live::new(client_ip),
                warnings: Warnings::default(),
            }),
            functions: None,
            route: None,
        }
    }

    /// The same for requests that are on the route `path`, which is where parameters are found.
    #[must_use]
    #[doc(hidden)]
    pub fn on_route(&self, path: PathPattern) -> HttpKeys {
        HttpKeys { route: Some(Shared::new(Route(path))), ..self.clone() }
    }

    /// The same with the functions that `other` has been given.
    #[must_use]
    #[inline(always)]
    #[doc(hidden)]
    pub fn with_functions_of(&self, other: &HttpKeys) -> HttpKeys {
        HttpKeys {
            state: self.state.clone(),
            functions: other.functions.clone(),
            route: self.route.clone(),
        }
    }

    /// Changes how all clones find the caller's address.
    pub fn update(&self, client_ip: ClientIp) {
        self.state.has_had_proxies.fetch_or(client_ip.has_proxies(), Relaxed);
        self.state.client_ip.set(client_ip);
    }

    #[inline(never)]
    fn served_by(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        self.state.client_ip.load().served_by(peer, headers)
    }

    /// Has `function` find the key `custom:NAME`.
    #[must_use]
    pub fn key<T: Display>(
        mut self,
        name: &str,
        function: impl Fn(Head<'_>) -> Option<T> + Send + Sync + 'static,
    ) -> HttpKeys {
        let write =
            move |head: Head<'_>, text: &mut KeyText| write!(text, "{}", function(head)?).ok();
        Arc::make_mut(self.functions.get_or_insert_default())
            .keys
            .push((name.into(), Arc::new(write)));
        self
    }

    /// Has `function` say how many tokens each request takes.
    #[must_use]
    pub fn costing(
        mut self,
        function: impl Fn(Head<'_>) -> u32 + Send + Sync + 'static,
    ) -> HttpKeys {
        Arc::make_mut(self.functions.get_or_insert_default()).cost = Some(Arc::new(function));
        self
    }
}

impl Clone for HttpKeys {
    #[inline(always)]
    fn clone(&self) -> HttpKeys {
        self.with_functions_of(self)
    }
}

impl Default for HttpKeys {
    fn default() -> HttpKeys {
        HttpKeys::new(ClientIp::default())
    }
}

impl<B> Keys<Request<B>> for HttpKeys {
    #[inline]
    fn write_key(
        &self,
        request: &Request<B>,
        by: &KeyBy,
        template: Option<&str>,
        text: &mut KeyText,
    ) -> bool {
        self.write_value(request, by, template, text).is_some()
    }

    #[inline]
    fn path<'a>(&self, request: &'a Request<B>) -> Option<&'a str> {
        Some(request.uri().path())
    }

    #[inline(always)]
    fn address(&self, request: &Request<B>) -> Option<IpAddr> {
        match ClientIp::peer(request.extensions()) {
            Some(peer) if !self.state.has_had_proxies.load(Relaxed) => Some(peer),
            Some(peer) => Some(self.served_by(peer, request.headers())),
            None => {
                self.state.warnings.no_peer();
                None
            }
        }
    }

    #[inline(always)]
    fn caller(&self, request: &Request<B>) -> Option<IpAddr> {
        Some(match self.address(request)? {
            address @ IpAddr::V4(_) => address,
            address => caller_of(address, self.state.client_ip.load().ipv6_prefix),
        })
    }

    #[inline]
    fn cost(&self, request: &Request<B>) -> u32 {
        let function = self.functions.as_ref().and_then(|functions| functions.cost.as_ref());
        function.map_or(1, |function| function(request.into()))
    }
}

impl fmt::Debug for HttpKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpKeys").field(&self.state.client_ip).finish()
    }
}
