//! Deadlines in request headers.

use std::fmt::Write;
use std::time::Duration;

use http::Request;
use http::header::{HeaderMap, HeaderName, HeaderValue};
use seawall_core::Priority;
use seawall_core::protocol::Deadlines;

use crate::{Http, grpc};

pub(crate) const GRPC: &str = "grpc-timeout";
const MILLIS: &str = "x-request-timeout-ms";
const ENVOY: &str = "x-envoy-expected-rq-timeout-ms";
const TIMEOUT_MS: HeaderName = HeaderName::from_static(MILLIS);
/// The most that `grpc-timeout`'s eight digits can hold.
const LARGEST_GRPC_VALUE: u128 = 99_999_999;
const LARGEST_MARGIN: Duration = Duration::from_millis(10);

/// A request extension: the time for this one call, in place of the client's `total`. A server
/// ignores it.
#[derive(Clone, Copy, Debug)]
pub struct Total(pub Duration);

/// A decimal number. One too large to hold is as good as the largest.
pub(crate) fn digits(text: &[u8]) -> Option<u64> {
    let push = |sum: u64, digit: &u8| {
        digit.is_ascii_digit().then(|| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    text.iter().try_fold(0, push).filter(|_| !text.is_empty())
}

fn grpc_timeout(text: &[u8]) -> Option<Duration> {
    let (unit, number) = text.split_last().filter(|(_, number)| number.len() <= 8)?;
    let number = digits(number)?;
    Some(match unit {
        b'H' => Duration::from_secs(number * 3600),
        b'M' => Duration::from_secs(number * 60),
        b'S' => Duration::from_secs(number),
        b'm' => Duration::from_millis(number),
        b'u' => Duration::from_micros(number),
        b'n' => Duration::from_nanos(number),
        _ => return None,
    })
}

#[inline(always)]
pub(crate) fn is_deadline(name: &str) -> bool {
    matches!(name, GRPC | MILLIS | ENVOY)
}

/// The shortest of the deadlines in `headers`. One that cannot be read is ignored.
#[inline]
fn announced(headers: &HeaderMap) -> Option<Duration> {
    // One pass over the names is cheaper than hashing three.
    let has_any = headers.keys().any(|name| is_deadline(name.as_str()));
    if has_any { shortest(headers) } else { None }
}

fn shortest(headers: &HeaderMap) -> Option<Duration> {
    let read = |(name, value): (&HeaderName, &HeaderValue)| {
        let millis = || digits(value.as_bytes().trim_ascii()).map(Duration::from_millis);
        match name.as_str() {
            GRPC => grpc_timeout(value.as_bytes().trim_ascii()),
            MILLIS => millis(),
            // To Envoy, zero means no timeout.
            ENVOY => millis().filter(|limit| !limit.is_zero()),
            _ => None,
        }
    };
    headers.iter().filter_map(read).min()
}

impl<B> Deadlines<Request<B>> for Http {
    #[inline]
    fn announced(&self, request: &Request<B>) -> Option<Duration> {
        announced(request.headers())
    }

    /// gRPC transports on both sides run their own timers, and would report CANCELLED first.
    fn answer_margin(&self, request: &Request<B>, announced: Duration) -> Duration {
        let is_grpc = grpc::is_grpc(request.headers());
        if is_grpc { LARGEST_MARGIN.min(announced / 10) } else { Duration::ZERO }
    }

    #[inline]
    fn own_total(&self, request: &Request<B>) -> Option<Duration> {
        request.extensions().get::<Total>().map(|total| total.0)
    }

    fn stamp_priority(&self, request: &mut Request<B>, priority: Priority) {
        let name = HeaderValue::from_static(priority.name());
        let _ = request.headers_mut().try_insert(&crate::priority::HEADER, name);
    }

    fn stamp(&self, request: &mut Request<B>, left: Duration) {
        let (name, value) = if grpc::is_grpc(request.headers()) {
            let seconds = u128::from(left.as_secs());
            let units = [(left.as_micros(), 'u'), (left.as_millis(), 'm'), (seconds, 'S')];
            let fitting = units.into_iter().find(|&(number, _)| number <= LARGEST_GRPC_VALUE);
            let (number, unit) = fitting.unwrap_or(((seconds / 3600).min(LARGEST_GRPC_VALUE), 'H'));
            let mut text = bytes::BytesMut::with_capacity(9);
            let _ = write!(text, "{}{unit}", number.max(1));
            (grpc::TIMEOUT, HeaderValue::from_maybe_shared(text.freeze()).ok())
        } else {
            (TIMEOUT_MS, u64::try_from(left.as_millis().max(1)).ok().map(HeaderValue::from))
        };
        if let Some(value) = value {
            let _ = request.headers_mut().try_insert(name, value);
        }
    }
}
