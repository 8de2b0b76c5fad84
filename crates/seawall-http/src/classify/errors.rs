//! The errors of the transports, found anywhere in a source chain.

use std::error::Error;
use std::io;

use seawall_core::{CallerFault, FailureKind, Rejection, Verdict, chain};

const NO_CONNECTION: Verdict = Verdict::failure(FailureKind::Connect).transient().unsent();
const TIMED_OUT: Verdict = Verdict::failure(FailureKind::Timeout).transient();
const BROKEN: Verdict = Verdict::failure(FailureKind::Transport).transient();

pub(crate) fn classify_error(error: &(dyn Error + 'static)) -> Verdict {
    chain(error).find_map(recognize).unwrap_or(BROKEN)
}

fn recognize(error: &(dyn Error + 'static)) -> Option<Verdict> {
    if let Some(rejection) = error.downcast_ref::<Rejection>() {
        return Some(rejection.verdict());
    }
    if error.is::<CallerFault>() {
        return Some(Verdict::ignored());
    }
    let known = None;
    #[cfg(feature = "reqwest")]
    let known = known.or_else(|| of_reqwest(error.downcast_ref()?));
    #[cfg(feature = "tonic")]
    let known = known.or_else(|| of_tonic(error));
    #[cfg(feature = "hyper")]
    let known = known.or_else(|| of_hyper(error));
    known.or_else(|| match error.downcast_ref::<io::Error>()?.kind() {
        io::ErrorKind::ConnectionRefused => Some(NO_CONNECTION),
        io::ErrorKind::TimedOut => Some(TIMED_OUT),
        _ => None,
    })
}

#[cfg(feature = "hyper")]
fn of_hyper(error: &(dyn Error + 'static)) -> Option<Verdict> {
    if let Some(error) = error.downcast_ref::<hyper_util::client::legacy::Error>() {
        return error.is_connect().then_some(NO_CONNECTION);
    }
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return error.is_body_write_aborted().then_some(Verdict::ignored());
    }
    // The peer promises that it has not acted on a refused stream, or one past a graceful GOAWAY.
    let error = error.downcast_ref::<h2::Error>().filter(|error| error.is_remote())?;
    let untouched = match error.reason()? {
        h2::Reason::REFUSED_STREAM => error.is_reset(),
        h2::Reason::NO_ERROR => error.is_go_away(),
        _ => false,
    };
    untouched.then_some(BROKEN.unsent())
}

#[cfg(feature = "tonic")]
fn of_tonic(error: &(dyn Error + 'static)) -> Option<Verdict> {
    if error.is::<tonic::ConnectError>() {
        return Some(NO_CONNECTION);
    }
    // This is the channel's timer for the `grpc-timeout` that we stamped, or its own setting.
    if error.is::<tonic::TimeoutExpired>() {
        return Some(Verdict::failure(FailureKind::Timeout));
    }
    // A status with a source only restates a transport error, which says more.
    let status = error.downcast_ref::<tonic::Status>().filter(|it| it.source().is_none())?;
    let pushback = status.metadata().get(crate::grpc::PUSHBACK.as_str());
    Some(super::grpc_verdict(status.code() as u16, pushback.map(|it| it.as_bytes())))
}

#[cfg(feature = "reqwest")]
fn of_reqwest(error: &reqwest::Error) -> Option<Verdict> {
    if seawall_core::find::<Rejection>(error).is_some() {
        None
    } else if error.is_builder() || error.is_redirect() {
        Some(Verdict::ignored())
    } else if error.is_connect() {
        // It may be the connection for a redirect, after the request itself was carried out.
        Some(Verdict::failure(FailureKind::Connect).transient())
    } else if error.is_timeout() {
        Some(TIMED_OUT)
    } else {
        error.status().map(|status| super::http_verdict(status, &http::HeaderMap::new()))
    }
}
