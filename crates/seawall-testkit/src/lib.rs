//! The contract suite that every Seawall layer passes, and the mocks that it runs on.
//!
//! A pattern's tests call [`Contract::check`] on its layer for plain values, [`fits_hosts`] on its
//! layer for HTTP, and [`check_back_pressure`] if it has that mode.

#![forbid(unsafe_code)]

mod back_pressure;
mod body;
mod contract;
mod hosts;
mod mock;
#[cfg(feature = "redis-server")]
mod redis_server;

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use seawall_core::{BoxError, Rejection, RejectionKind, find};

pub use back_pressure::{Sole, check_back_pressure};
pub use body::{Script, ScriptedBody};
pub use contract::Contract;
pub use hosts::fits_hosts;
pub use mock::{Ask, Mock};
#[cfg(feature = "redis-server")]
pub use redis_server::RedisServer;

/// So many milliseconds.
pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// So many seconds.
pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// The rejection in `result`.
///
/// # Panics
///
/// If it holds anything else.
#[track_caller]
pub fn rejection<T>(result: Result<T, BoxError>) -> Rejection {
    let Err(error) = result else { panic!("the call succeeded, and was not rejected") };
    find::<Rejection>(&*error).unwrap_or_else(|| panic!("not a rejection: {error}")).clone()
}

/// The kind of the rejection in `result`, if it holds one.
pub fn rejected_as<T>(result: &Result<T, BoxError>) -> Option<RejectionKind> {
    find::<Rejection>(&**result.as_ref().err()?).map(Rejection::kind)
}

/// Polls `future` once.
pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls `future` once, and gives it back still running.
///
/// # Panics
///
/// If it finishes.
#[track_caller]
pub fn started<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(poll_once(&mut future).is_pending(), "the call finished at once");
    future
}

/// Runs `future`, and measures it on tokio's clock.
pub async fn timed<F: IntoFuture>(future: F) -> (F::Output, Duration) {
    let began = tokio::time::Instant::now();
    (future.await, began.elapsed())
}
