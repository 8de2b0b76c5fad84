//! Timeouts for one attempt, and deadlines for a whole call.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::{BoxError, Plain, Rejection, RejectionKind, find};
//! use seawall_timeout::{Timeout, TimeoutSettings};
//! use std::time::Duration;
//! use tower::{Service, ServiceBuilder};
//!
//! let settings = TimeoutSettings::default().attempt(Duration::from_millis(200));
//! let mut service = ServiceBuilder::new()
//!     .layer(Timeout::new("search", settings)?.layer(Plain::new()))
//!     .service_fn(|_: ()| std::future::pending::<Result<(), BoxError>>());
//!
//! let error = service.call(()).await.unwrap_err();
//! assert_eq!(find::<Rejection>(&*error).unwrap().kind(), RejectionKind::Timeout);
//! # Ok(()) }
//! ```
//!
//! A [`Timeout`] bounds waiting, and never cuts a transfer that is moving. It goes inside a retry.
//! With [`AdaptiveSettings`], it finds its own limit from recent latency.
//! A [`Deadline`] bounds the whole call with its body, and travels: it is read from the request,
//! inherited by the calls inside it, and stamped on each of their attempts by their `Timeout`.
//! It goes outside a retry.

#![forbid(unsafe_code)]

pub mod attempt;
pub mod deadline;

pub use attempt::{
    AdaptiveSettings, AttemptLimit, Timeout, TimeoutLayer, TimeoutService, TimeoutSettings,
};
pub use deadline::{Deadline, DeadlineLayer, DeadlineService, DeadlineSettings};
