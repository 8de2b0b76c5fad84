//! Retries that cannot make things worse: only of requests that are safe to repeat, with jittered
//! backoff, inside the deadline, and within a budget that only successes refill.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::Plain;
//! use seawall_retry::{Retry, RetrySettings};
//! use std::cell::Cell;
//! use tower::{Service, ServiceBuilder};
//!
//! let calls = Cell::new(0);
//! let retry = Retry::new("inventory", RetrySettings::default().attempts(3))?;
//! let mut service = ServiceBuilder::new()
//!     .layer(retry.layer(Plain::new().idempotent()))
//!     .service_fn(|sku: u32| {
//!         calls.set(calls.get() + 1);
//!         std::future::ready(if calls.get() < 3 { Err("connection reset") } else { Ok(sku) })
//!     });
//!
//! assert_eq!(service.call(7).await?, 7);
//! # Ok(()) }
//! ```
//!
//! The protocol says which failures are transient, which requests are idempotent, and how a
//! request is kept for another attempt.

#![forbid(unsafe_code)]

mod future;
mod service;
mod settings;
mod state;

use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError};

pub use future::ResponseFuture;
pub use service::{RetryLayer, RetryService};
pub use settings::{Jitter, RetrySettings};
use state::State;

/// One retry policy and its budget. Clones, and all layers made from them, share the budget.
#[derive(Clone, Debug)]
pub struct Retry(Shared<State>);

impl Retry {
    /// A retry policy that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: RetrySettings,
    ) -> Result<Retry, SettingError> {
        settings.validate()?;
        Ok(Retry(Shared::new(State::new(&resource.into(), settings))))
    }

    /// The settings in force.
    pub fn settings(&self) -> RetrySettings {
        RetrySettings::clone(&self.0.settings.load())
    }

    /// Changes the settings of every clone and layer. The budget keeps what it has, and a larger
    /// `reserve` has to be earned. A call that is backing off still makes that attempt, and follows
    /// the new settings from then on.
    pub fn update(&self, settings: RetrySettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.update(settings))
    }

    /// The layer, for services that speak `protocol`.
    #[inline]
    pub fn layer<P>(&self, protocol: P) -> RetryLayer<P> {
        RetryLayer { retry: self.clone(), protocol }
    }
}
