//! What a proxy must change in the headers that it passes on.

use std::net::SocketAddr;

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::uri::Authority;

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// Whether the comma-separated header `name` has `item`.
pub(crate) fn lists(headers: &HeaderMap, name: HeaderName, item: &str) -> bool {
    items(headers, name).any(|it| it.eq_ignore_ascii_case(item.as_bytes()))
}

fn items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(name).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}

/// hyper undoes only `chunked`. Without its header, any other coding would pass for the content.
pub(crate) fn has_unknown_coding(headers: &HeaderMap) -> bool {
    items(headers, header::TRANSFER_ENCODING).any(|it| !it.eq_ignore_ascii_case(b"chunked"))
}

/// Removes what was meant for one connection, and asks the next for trailers or an upgrade in turn.
pub(crate) fn strip_hop_by_hop(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.get(header::UPGRADE).filter(|_| upgrades).cloned();
    let trailers = lists(headers, header::TE, "trailers");
    let trailers = trailers.then_some(HeaderValue::from_static("trailers"));
    let listed = items(headers, header::CONNECTION).flat_map(HeaderName::from_bytes);
    for name in Vec::from_iter(listed).iter().map(HeaderName::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    for (name, value) in [(header::UPGRADE, protocol), (header::TE, trailers)] {
        if let Some(value) = value {
            headers.append(header::CONNECTION, name.clone().into());
            headers.insert(name, value);
        }
    }
}

/// HTTP/2 has its host in the URI, and may split its cookies. HTTP/1.1 wants one line for each.
pub(crate) fn fit_http1(headers: &mut HeaderMap, authority: Option<&Authority>) {
    if let Some(Ok(host)) = authority.and_then(|it| it.as_str().rsplit('@').next()).map(str::parse)
    {
        headers.insert(header::HOST, host);
    }
    join_lines(headers, header::COOKIE, b"; ");
}

/// As one line, because many frameworks read only the first.
pub(crate) fn record_hop(headers: &mut HeaderMap, peer: SocketAddr) {
    let peer = peer.ip().to_canonical().to_string();
    headers.append(X_FORWARDED_FOR, peer.parse().expect("an address is ASCII"));
    join_lines(headers, X_FORWARDED_FOR, b", ");
}

fn join_lines(headers: &mut HeaderMap, name: HeaderName, separator: &[u8]) {
    let lines = Vec::from_iter(headers.get_all(&name).iter().map(HeaderValue::as_bytes));
    if lines.len() > 1 {
        let line = lines.join(separator).try_into().expect("each part was a header value");
        headers.insert(name, line);
    }
}
