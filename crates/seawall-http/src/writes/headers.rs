//! Which of a write's headers are stored.

use http::header::{CONNECTION, HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;

pub(super) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

const SECRET_WORDS: [&str; 12] = [
    "auth",
    "cookie",
    "key",
    "token",
    "secret",
    "session",
    "pass",
    "credential",
    "signature",
    "jwt",
    "csrf",
    "xsrf",
];

/// What is about one connection or one moment, or is stamped on each delivery.
const FLEETING: [&str; 14] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "expect",
    "content-length",
    "idempotency-key",
    "grpc-timeout",
    "x-request-timeout-ms",
    "x-envoy-expected-rq-timeout-ms",
    "x-request-priority",
];

/// Callers choose the names, so only so many are logged.
const MOST_LOGGED: usize = 64;

pub(super) fn is_fleeting(name: &HeaderName, headers: &HeaderMap) -> bool {
    let lists = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    FLEETING.contains(&name.as_str())
        || lists.flat_map(|list| list.split(',')).any(|it| name == it.trim())
}

pub(super) fn is_credential(name: &HeaderName, value: &HeaderValue) -> bool {
    let name = name.as_str();
    value.is_sensitive() || SECRET_WORDS.iter().any(|it| name.contains(it))
}

/// The names that have been logged as dropped.
#[derive(Default)]
pub(super) struct Dropped(Mutex<Vec<HeaderName>>);

impl Dropped {
    pub(super) fn log(&self, name: &HeaderName) {
        let mut logged = self.0.lock();
        if logged.len() < MOST_LOGGED && !logged.contains(name) {
            logged.push(name.clone());
            tracing::warn!(
                target: "seawall",
                header = name.as_str(),
                "a header that may be a credential is not stored with queued writes. Add it back \
                 with `on_delivery`, or store it with `keep_headers`"
            );
        }
    }
}
