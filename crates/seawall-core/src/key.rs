//! Telling requests apart, for limits and breakers that keep state per key.

use std::hash::{Hash, Hasher};

/// What a rule's `key` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyBy {
    /// The caller's address. IPv6 addresses count by their /64 network.
    Ip,
    /// The host and port that the request is for.
    Host,
    /// The value of the header with this name, written `header:NAME`.
    Header(String),
    /// The value of the cookie with this name, written `cookie:NAME`.
    Cookie(String),
}

impl KeyBy {
    /// The key that `text` names in rules.
    pub fn named(text: &str) -> Option<KeyBy> {
        let (kind, name) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim();
        let is_token = |c: char| c.is_ascii_alphanumeric() || "-_.~!#$%&'*^`|".contains(c);
        Some(match (kind.trim().to_lowercase().as_str(), name) {
            ("ip", "") => KeyBy::Ip,
            ("host", "") => KeyBy::Host,
            _ if name.is_empty() || !name.chars().all(is_token) => return None,
            ("header", _) => KeyBy::Header(name.to_lowercase()),
            ("cookie", _) => KeyBy::Cookie(name.into()),
            _ => return None,
        })
    }
}

crate::text_field!(KeyBy, r#"one of "ip" "host" "header:NAME" "cookie:NAME""#, KeyBy::named);

/// Finds a request's key. A closure `Fn(&Req) -> Option<impl Hash>` is one, and ignores `by`.
pub trait Keys<Req>: Clone {
    /// Feeds the key to `sink`. Returns false if the request has none.
    fn write_key(&self, request: &Req, by: &KeyBy, sink: &mut impl Hasher) -> bool;
}

impl<Req, K: Hash, F: Fn(&Req) -> Option<K> + Clone> Keys<Req> for F {
    #[inline]
    fn write_key(&self, request: &Req, _: &KeyBy, sink: &mut impl Hasher) -> bool {
        self(request).map(|key| key.hash(sink)).is_some()
    }
}

/// Finds no key in any request.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoKeys;

impl<Req> Keys<Req> for NoKeys {
    #[inline]
    fn write_key(&self, _: &Req, _: &KeyBy, _: &mut impl Hasher) -> bool {
        false
    }
}
