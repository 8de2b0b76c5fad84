//! How rules name a key.

use std::fmt::{self, Display};

/// What a rule's `key` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyBy {
    /// `ip`: the caller's address. IPv6 addresses count by their network.
    Ip,
    /// `host`: the host and port that the request is for.
    Host,
    /// `path`: the request's path, without its query.
    Path,
    /// `route`: the route's template, such as `/items/{id}`.
    Route,
    /// `grpc_method`: `/package.Service/Method`.
    GrpcMethod,
    /// `header:NAME`, such as an API key.
    Header(String),
    /// `cookie:NAME`.
    Cookie(String),
    /// `query:NAME`.
    Query(String),
    /// `param:NAME`: the path segment at `{NAME}`.
    Param(String),
    /// `custom:NAME`: what the program's own function of that name finds.
    Custom(String),
    /// Several keys, joined by `+`. Their values are joined by `|`.
    All(Vec<KeyBy>),
}

impl KeyBy {
    /// The key that `text` names in rules.
    pub fn named(text: &str) -> Option<KeyBy> {
        if text.contains('+') {
            return text.split('+').map(KeyBy::named).collect::<Option<_>>().map(KeyBy::All);
        }
        let (kind, name) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        Some(match (kind.trim().to_lowercase().replace('-', "_").as_str(), name) {
            ("ip", "") => KeyBy::Ip,
            ("host", "") => KeyBy::Host,
            ("path", "") => KeyBy::Path,
            ("route", "") => KeyBy::Route,
            ("grpc_method", "") => KeyBy::GrpcMethod,
            (_, "") => return None,
            ("query", _) => KeyBy::Query(name.into()),
            _ if !name.chars().all(is_plain) => return None,
            ("header", _) => KeyBy::Header(name.to_lowercase()),
            ("cookie", _) => KeyBy::Cookie(name.into()),
            ("param", _) => KeyBy::Param(name.into()),
            ("custom", _) => KeyBy::Custom(name.into()),
            _ => return None,
        })
    }
}

impl Display for KeyBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            KeyBy::Ip => f.write_str("ip"),
            KeyBy::Host => f.write_str("host"),
            KeyBy::Path => f.write_str("path"),
            KeyBy::Route => f.write_str("route"),
            KeyBy::GrpcMethod => f.write_str("grpc_method"),
            KeyBy::Header(name) => write!(f, "header:{name}"),
            KeyBy::Cookie(name) => write!(f, "cookie:{name}"),
            KeyBy::Query(name) => write!(f, "query:{name}"),
            KeyBy::Param(name) => write!(f, "param:{name}"),
            KeyBy::Custom(name) => write!(f, "custom:{name}"),
            KeyBy::All(parts) => {
                f.write_str(&parts.iter().map(KeyBy::to_string).collect::<Vec<_>>().join("+"))
            }
        }
    }
}

crate::text_field!(
    KeyBy,
    TextForm::new(
        r#"one of "ip" "host" "path" "route" "grpc_method" "header:NAME" "cookie:NAME" "query:NAME" "param:NAME" "custom:NAME", or several joined by "+""#
    )
    .like(
        &["ip", "host", "path", "route", "grpc_method", "header:x-api-key", "cookie:session", "query:user", "param:id"],
        r"^((ip|host|path|route|grpc[-_]method|(header|cookie|query|param|custom):[^+]+)( ?\+ ?|$))+$"
    ),
    KeyBy::named,
    KeyBy::to_string
);
