//! The little of gRPC's wire format that the layers need.

use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

pub(crate) static STATUS: HeaderName = HeaderName::from_static("grpc-status");
pub(crate) const MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
pub(crate) const TIMEOUT: HeaderName = HeaderName::from_static(crate::deadline::GRPC);
pub(crate) const PUSHBACK: HeaderName = HeaderName::from_static("grpc-retry-pushback-ms");
pub(crate) const PREVIOUS_ATTEMPTS: HeaderName =
    HeaderName::from_static("grpc-previous-rpc-attempts");

pub(crate) const OK: u16 = 0;
pub(crate) const CANCELLED: u16 = 1;
pub(crate) const UNKNOWN: u16 = 2;
pub(crate) const INVALID_ARGUMENT: u16 = 3;
pub(crate) const DEADLINE_EXCEEDED: u16 = 4;
pub(crate) const PERMISSION_DENIED: u16 = 7;
pub(crate) const RESOURCE_EXHAUSTED: u16 = 8;
pub(crate) const FAILED_PRECONDITION: u16 = 9;
pub(crate) const INTERNAL: u16 = 13;
pub(crate) const UNAVAILABLE: u16 = 14;
pub(crate) const DATA_LOSS: u16 = 15;
pub(crate) const UNAUTHENTICATED: u16 = 16;

/// What a message's `content-type` says about its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Grpc,
    /// gRPC with its trailers inside the body.
    GrpcWeb,
    Events,
    Other,
}

impl Content {
    #[inline(never)]
    pub(crate) fn of(headers: &HeaderMap) -> Content {
        // Where there are only a few, looking through them costs less than the hash.
        let value = match headers.keys_len() {
            ..=6 => headers.iter().find(|(name, _)| **name == CONTENT_TYPE).map(|it| it.1),
            _ => headers.get(CONTENT_TYPE),
        };
        let value = value.map_or(&[][..], HeaderValue::as_bytes);
        if starts(value, b"application/grpc") {
            if starts(value, b"application/grpc-web") { Content::GrpcWeb } else { Content::Grpc }
        } else if starts(value, b"text/event-stream") || starts(value, b"multipart/x-mixed-replace")
        {
            Content::Events
        } else {
            Content::Other
        }
    }
}

/// In any letter case. `prefix` ends in a lower-case letter, which alone rules out most values.
#[inline(always)]
fn starts<const N: usize>(value: &[u8], prefix: &[u8; N]) -> bool {
    value.first_chunk::<N>().is_some_and(|it| {
        it[N - 1] | 0x20 == prefix[N - 1] && (it == prefix || it.eq_ignore_ascii_case(prefix))
    })
}

/// Whether a request or response with these headers is gRPC or gRPC-Web.
#[inline]
pub fn is_grpc(headers: &HeaderMap) -> bool {
    matches!(Content::of(headers), Content::Grpc | Content::GrpcWeb)
}

#[inline(never)]
pub(crate) fn has_code(headers: &HeaderMap) -> bool {
    crate::seldom::get(headers, &STATUS).is_some()
}

/// The `grpc-status` in headers or trailers. One that cannot be read is UNKNOWN.
#[inline]
pub fn code(headers: &HeaderMap) -> Option<u16> {
    let value = crate::seldom::get(headers, &STATUS)?;
    Some(match value.as_bytes() {
        b"0" => OK,
        _ => value.to_str().ok().and_then(|text| text.parse().ok()).unwrap_or(UNKNOWN),
    })
}
