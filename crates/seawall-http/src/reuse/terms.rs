//! What `Cache-Control` and its neighbours allow a shared cache (RFC 9111, RFC 5861).

use std::time::Duration;

use http::StatusCode;
use http::header::{AGE, CACHE_CONTROL, EXPIRES, HeaderMap, HeaderName, SET_COOKIE, VARY};
use seawall_core::protocol::{Identity, Terms};

use crate::deadline::digits;
use crate::grpc::Content;

/// The members of a header that is a list, over all its lines.
fn members(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(name).into_iter();
    let members = lines.flat_map(|line| {
        let mut is_quoted = false;
        line.as_bytes().split(move |&byte| {
            is_quoted ^= byte == b'"';
            byte == b',' && !is_quoted
        })
    });
    members.map(<[u8]>::trim_ascii).filter(|member| !member.is_empty())
}

/// The directives of a request or a response.
#[derive(Default)]
pub(crate) struct Directives {
    pub(super) no_store: bool,
    pub(super) no_cache: bool,
    pub(super) max_age: Option<Duration>,
    pub(super) stale_if_error: Option<Duration>,
    pub(crate) private: bool,
    public: bool,
    must_revalidate: bool,
    proxy_revalidate: bool,
    shared_max_age: Option<Duration>,
    stale_while_revalidate: Option<Duration>,
}

impl Directives {
    pub(crate) fn of(headers: &HeaderMap) -> Directives {
        let mut all = Directives::default();
        for member in members(headers, CACHE_CONTROL) {
            let mut parts = member.splitn(2, |&byte| byte == b'=').map(<[u8]>::trim_ascii);
            let (name, value) =
                (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            // A time that cannot be read is zero, and of two the shorter counts.
            let shorten = |time: &mut Option<Duration>| {
                let bare = value.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\""));
                let said = Duration::from_secs(digits(bare.unwrap_or(value)).unwrap_or(0));
                *time = Some(time.map_or(said, |earlier| earlier.min(said)));
            };
            match &name.to_ascii_lowercase()[..] {
                b"no-store" => all.no_store = true,
                b"no-cache" => all.no_cache = true,
                b"private" => all.private = true,
                b"public" => all.public = true,
                b"must-revalidate" => all.must_revalidate = true,
                b"proxy-revalidate" => all.proxy_revalidate = true,
                b"max-age" => shorten(&mut all.max_age),
                b"s-maxage" => shorten(&mut all.shared_max_age),
                b"stale-if-error" => shorten(&mut all.stale_if_error),
                b"stale-while-revalidate" => shorten(&mut all.stale_while_revalidate),
                _ => {}
            }
        }
        all
    }
}

/// How long after its `Date` a response expires. An `Expires` that cannot be read is in the past.
fn expires_after(headers: &HeaderMap) -> Option<Duration> {
    let date =
        headers.get(EXPIRES)?.to_str().ok().and_then(|it| httpdate::parse_http_date(it).ok());
    let left = date.and_then(|date| date.duration_since(crate::classify::sent_at(headers)).ok());
    Some(left.unwrap_or_default())
}

/// `is_in_key` says whether a request header, by its lower-case name, is part of the key.
pub(super) fn of_response(
    status: StatusCode,
    headers: &HeaderMap,
    identity: Identity,
    is_in_key: impl Fn(&[u8]) -> bool,
) -> Terms {
    let said = Directives::of(headers);
    let is_told_apart = |name: &[u8]| name != b"*" && is_in_key(&name.to_ascii_lowercase());
    // Failures are `no-store` as a matter of course, and their followers would add to the load.
    let is_open = !said.private && (!said.no_store || status.is_server_error());
    let is_shared = is_open
        && !status.is_informational()
        && !headers.contains_key(SET_COOKIE)
        && Content::of(headers) == Content::Other
        && members(headers, VARY).all(is_told_apart);

    let ttl = said.shared_max_age.or(said.max_age).or_else(|| expires_after(headers));
    let is_storable = match status.as_u16() {
        200 | 203 | 204 | 300 | 301 | 308 | 404 | 405 | 410 | 414 | 501 => true,
        206 | 304 | 429 => false,
        _ => said.public || ttl.is_some(),
    };
    let is_for_all = match identity {
        Identity::Anonymous => true,
        Identity::Authorized => {
            said.public || said.shared_max_age.is_some() || said.must_revalidate
        }
        Identity::Session => false,
    };
    let is_forbidden = said.no_store || said.private || said.no_cache;
    Terms {
        is_shared,
        is_kept: is_shared && is_storable && is_for_all && !is_forbidden,
        may_go_stale: !(said.must_revalidate
            || said.proxy_revalidate
            || said.shared_max_age.is_some()),
        age: Duration::from_secs(members(headers, AGE).next().and_then(digits).unwrap_or(0)),
        ttl,
        degraded: crate::degraded::said(headers),
        stale_if_error: said.stale_if_error,
        stale_while_revalidate: said.stale_while_revalidate,
    }
}
