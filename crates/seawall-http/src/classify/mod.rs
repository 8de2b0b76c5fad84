//! What statuses and transport errors say about a dependency.

mod errors;

use std::time::{Duration, SystemTime};

use http::StatusCode;
use http::header::{HeaderMap, RETRY_AFTER};
use seawall_core::{FailureKind, Verdict};

use crate::deadline::digits;
use crate::grpc;

pub(crate) use errors::classify_error;

/// A response's head, or the trailers that end a gRPC response.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Answer<'a> {
    /// The HTTP status.
    pub status: StatusCode,
    /// The headers, or the trailers.
    pub headers: &'a HeaderMap,
}

impl Answer<'_> {
    /// The gRPC status code, if it is here.
    #[inline]
    pub fn grpc_code(&self) -> Option<u16> {
        grpc::code(self.headers)
    }

    /// What Seawall makes of it.
    #[inline]
    pub fn verdict(&self) -> Verdict {
        if self.status != StatusCode::OK {
            return http_verdict(self.status, self.headers);
        }
        match self.grpc_code() {
            None | Some(grpc::OK) => Verdict::success(),
            Some(code) => {
                grpc_verdict(code, self.headers.get(grpc::PUSHBACK).map(|it| it.as_bytes()))
            }
        }
    }
}

fn http_verdict(status: StatusCode, headers: &HeaderMap) -> Verdict {
    match status.as_u16() {
        408 => Verdict::ignored().transient().after(retry_after(headers)),
        429 => {
            let wait = retry_after(headers).or_else(|| crate::quota::spent_for(headers));
            Verdict::ignored().transient().after(wait).quota_spent(wait)
        }
        // Any caller can bring about 501 and 505, so they must not open a breaker for all.
        400..=499 | 501 | 505 => Verdict::caller_error(),
        502 => Verdict::failure(FailureKind::Unavailable).transient().after(retry_after(headers)),
        503 => match retry_after(headers) {
            Some(wait) => Verdict::overload().after(Some(wait)),
            None => Verdict::failure(FailureKind::Unavailable).transient(),
        },
        504 => Verdict::failure(FailureKind::Timeout).transient().after(retry_after(headers)),
        500.. => Verdict::failure(FailureKind::Server).after(retry_after(headers)),
        _ => Verdict::success(),
    }
}

fn grpc_verdict(code: u16, pushback: Option<&[u8]>) -> Verdict {
    // A negative or unreadable pushback means that no retry is wanted at all.
    let wait = pushback.map(|text| digits(text).map_or(Duration::MAX, Duration::from_millis));
    let verdict = match code {
        grpc::OK => Verdict::success(),
        grpc::CANCELLED => Verdict::cancelled(),
        grpc::DEADLINE_EXCEEDED => Verdict::failure(FailureKind::Timeout),
        grpc::RESOURCE_EXHAUSTED if wait.is_some() => {
            Verdict::ignored().transient().quota_spent(wait.filter(|&wait| wait != Duration::MAX))
        }
        grpc::RESOURCE_EXHAUSTED => Verdict::ignored(),
        grpc::UNAVAILABLE if wait.is_some() => Verdict::overload(),
        grpc::UNAVAILABLE => Verdict::failure(FailureKind::Unavailable).transient(),
        grpc::UNKNOWN | grpc::INTERNAL | grpc::DATA_LOSS => Verdict::failure(FailureKind::Server),
        _ if code <= grpc::UNAUTHENTICATED => Verdict::caller_error(),
        _ => Verdict::failure(FailureKind::Server),
    };
    verdict.after(wait)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Some(seconds) = digits(text.as_bytes()) {
        return Some(Duration::from_secs(seconds));
    }
    Some(httpdate::parse_http_date(text).ok()?.duration_since(sent_at(headers)).unwrap_or_default())
}

/// The server's own `Date` makes a wait independent of our clock.
pub(crate) fn sent_at(headers: &HeaderMap) -> SystemTime {
    let date = headers.get(http::header::DATE).and_then(|value| value.to_str().ok());
    date.and_then(|text| httpdate::parse_http_date(text).ok()).unwrap_or_else(SystemTime::now)
}
