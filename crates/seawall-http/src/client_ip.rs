//! Who is calling.

use std::net::{IpAddr, SocketAddr};

use http::header::{FORWARDED, HeaderName};
use http::{Extensions, HeaderMap, Request};
use seawall_core::key::IPV6_PREFIX;
use seawall_core::{Network, NetworkSet};

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// The header in which the trusted proxies record whom they serve. Only one is read, because a
/// proxy passes the other on just as the caller wrote it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ForwardedHeader {
    /// `X-Forwarded-For`.
    #[default]
    XForwardedFor,
    /// `Forwarded`, of RFC 7239.
    Forwarded,
}

seawall_core::word_field!(ForwardedHeader {
    "x_forwarded_for" => XForwardedFor,
    "forwarded" => Forwarded,
});

/// Finds the caller's address. By default that is the peer's, whatever the headers say.
#[derive(Clone, Debug)]
pub struct ClientIp {
    trusted: NetworkSet,
    pub(crate) ipv6_prefix: u32,
    header: ForwardedHeader,
}

impl ClientIp {
    /// Believes `header` as far as the `trusted` proxies wrote it.
    pub fn behind(trusted: impl IntoIterator<Item = Network>, header: ForwardedHeader) -> ClientIp {
        ClientIp { trusted: trusted.into_iter().collect(), ipv6_prefix: IPV6_PREFIX, header }
    }

    /// Counts IPv6 callers by networks of so many bits. The default is 64, as one subscriber has
    /// at least that many addresses to choose from.
    #[must_use]
    pub fn ipv6_prefix(self, ipv6_prefix: u32) -> ClientIp {
        ClientIp { ipv6_prefix, ..self }
    }

    /// The address of the connection's other end: axum's `ConnectInfo<SocketAddr>`, tonic's
    /// `TcpConnectInfo`, or a `SocketAddr` that a hyper server put in the extensions.
    #[inline(always)]
    pub fn peer(extensions: &Extensions) -> Option<IpAddr> {
        peer_socket(extensions).map(|peer| peer.ip().to_canonical())
    }

    pub(crate) fn has_proxies(&self) -> bool {
        !self.trusted.is_empty()
    }

    /// Whether `address` is one of the trusted proxies.
    #[inline]
    pub(crate) fn trusts(&self, address: IpAddr) -> bool {
        self.has_proxies() && self.trusted.contains(address)
    }

    /// The nearest address that is not a trusted proxy's. At a hop that cannot be read, it is
    /// that of the proxy which wrote the hop.
    #[inline]
    pub fn of<B>(&self, request: &Request<B>) -> Option<IpAddr> {
        ClientIp::peer(request.extensions()).map(|peer| self.served_by(peer, request.headers()))
    }

    /// Whom `nearest` calls for, which is itself unless it is a trusted proxy.
    pub(crate) fn served_by(&self, mut nearest: IpAddr, headers: &HeaderMap) -> IpAddr {
        if !self.trusts(nearest) {
            return nearest;
        }
        let is_rfc = self.header == ForwardedHeader::Forwarded;
        let lines = headers.get_all(if is_rfc { FORWARDED } else { X_FORWARDED_FOR });
        // From the right, so that nothing the caller wrote can change how the proxies' part reads.
        for hop in lines.iter().rev().flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','))
        {
            let hop = str::from_utf8(hop).ok();
            let node = if is_rfc { hop.and_then(for_parameter) } else { hop };
            let Some(address) = node.and_then(address) else { break };
            nearest = address;
            if !self.trusts(address) {
                break;
            }
        }
        nearest
    }
}

impl Default for ClientIp {
    fn default() -> ClientIp {
        ClientIp::behind([], ForwardedHeader::default())
    }
}

#[inline(always)]
fn peer_socket(extensions: &Extensions) -> Option<&SocketAddr> {
    #[cfg(feature = "axum")]
    if let Some(axum::extract::ConnectInfo(peer)) = extensions.get() {
        return Some(peer);
    }
    #[cfg(feature = "tonic")]
    if let Some(tonic::transport::server::TcpConnectInfo { remote_addr: Some(peer), .. }) =
        extensions.get()
    {
        return Some(peer);
    }
    extensions.get()
}

fn for_parameter(hop: &str) -> Option<&str> {
    let mut pairs = hop.split(';').filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("for")).map(|(_, node)| node)
}

/// An address that may be quoted or bracketed, and may have a port.
fn address(node: &str) -> Option<IpAddr> {
    // The usual spelling, for which the searches below would take longer than the parsing.
    if let Ok(address) = node.trim_ascii().parse() {
        return Some(IpAddr::V4(address));
    }
    let node = node.trim().trim_matches('"');
    let host = match node.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?.0,
        None => {
            node.split_once(':').filter(|(_, port)| !port.contains(':')).map_or(node, |it| it.0)
        }
    };
    host.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}
