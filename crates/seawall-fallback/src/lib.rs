//! Answers from a value, a function or another service when a call fails or is rejected.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::Plain;
//! use seawall_fallback::Fallback;
//! use tower::{Service, ServiceBuilder};
//!
//! let mut ranking = ServiceBuilder::new()
//!     .layer(Fallback::value("ranking", vec![1, 2, 3]).layer(Plain::new()))
//!     .service_fn(|_user: u32| async { Err::<Vec<u32>, _>("model not loaded") });
//!
//! assert_eq!(ranking.call(7).await?, [1, 2, 3]);
//! # Ok(()) }
//! ```
//!
//! It goes outermost, so that it runs once, after any retries. What the protocol calls the
//! caller's own error, such as a 404, passes through. If the fallback fails too, the caller gets
//! what the first call gave, though without its body if the fallback had to wait. A [`Chain`]
//! tries several in turn.

#![forbid(unsafe_code)]

mod chain;
mod future;
mod rescue;
mod service;
mod settings;
mod strategy;

use std::error::Error;

use seawall_core::headcount::Headcount;
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::{Reason, Rejection, Resource, SettingError, Verdict, shareable};

pub use chain::Chain;
pub use future::ResponseFuture;
pub use service::{FallbackLayer, FallbackService};
pub use settings::FallbackSettings;
pub use strategy::{Backup, Function, Strategy, Value};

/// Why a fallback is wanted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cause<'a> {
    /// Why the call gave no good answer.
    pub reason: Reason,
    /// The protocol's reading of the failed call.
    pub verdict: Verdict,
    /// The error, unless the call gave a response that says it failed.
    pub error: Option<&'a (dyn Error + Send + Sync + 'static)>,
    rejection: Option<&'a Rejection>,
}

impl<'a> Cause<'a> {
    /// The rejection, if one of our own stages refused or cut off the call.
    pub fn rejection(&self) -> Option<&'a Rejection> {
        self.rejection
    }
}

/// A way to answer failed calls.
#[derive(Clone, Debug)]
pub struct Fallback<T> {
    state: Shared<State>,
    strategy: T,
}

#[derive(Debug)]
struct State {
    settings: Live<FallbackSettings>,
    in_flight: Headcount,
    meter: Meter,
}

shareable!(State);
shareable!(FallbackSettings);

impl<T> Fallback<T> {
    /// Answers by `strategy`, and reports as `resource`.
    pub fn new(resource: impl Into<Resource>, strategy: T) -> Fallback<T> {
        let in_flight = Headcount::default();
        let gauges = vec![("in_flight", in_flight.gauge())];
        let meter = Meter::with_gauges(&resource.into(), "fallback", gauges);
        let settings = Live::new(FallbackSettings::default());
        Fallback { state: Shared::new(State { settings, in_flight, meter }), strategy }
    }

    /// Answers only for these `reasons`.
    #[must_use]
    pub fn on(self, reasons: impl IntoIterator<Item = Reason>) -> Fallback<T> {
        let settings = self.settings().on(Vec::from_iter(reasons));
        self.set(settings)
    }

    /// Takes `settings` in place of the defaults.
    pub fn with_settings(self, settings: FallbackSettings) -> Result<Fallback<T>, SettingError> {
        settings.validate().map(|()| self.set(settings))
    }

    /// The settings in force.
    pub fn settings(&self) -> FallbackSettings {
        FallbackSettings::clone(&self.state.settings.load())
    }

    /// Changes the settings of every clone and layer. Stand-ins in the making stay counted, and
    /// keep their time.
    pub fn update(&self, settings: FallbackSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.state.settings.set(settings))
    }

    fn set(self, settings: FallbackSettings) -> Fallback<T> {
        let settings = Live::new(settings);
        let (in_flight, meter) = (self.state.in_flight.clone(), self.state.meter.clone());
        Fallback { state: Shared::new(State { settings, in_flight, meter }), ..self }
    }

    /// Answers by another strategy, and goes on counting in the same place.
    #[doc(hidden)]
    pub fn with<U>(&self, strategy: U) -> Fallback<U> {
        Fallback { state: self.state.clone(), strategy }
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> FallbackLayer<T, P>
    where
        T: Clone,
    {
        FallbackLayer { fallback: self.clone(), protocol }
    }
}

impl<T: Send + Sync + 'static> Fallback<Value<T>> {
    /// Answers with a clone of `value`. That is meant to be data: it may be dropped long after the
    /// last layer is. For a stand-in that holds a connection, use [`function`](Self::function).
    pub fn value(resource: impl Into<Resource>, value: T) -> Self {
        Fallback::new(resource, Value::new(value))
    }
}

impl<F> Fallback<Function<F>> {
    /// Answers with what the future from `function` gives.
    pub fn function<Fut>(resource: impl Into<Resource>, function: F) -> Self
    where
        F: FnOnce(Cause<'_>) -> Fut,
    {
        Fallback::new(resource, Function::new(function))
    }
}

impl<S> Fallback<Backup<S>> {
    /// Sends the request to `service`, if it is idempotent or was never sent.
    pub fn service(resource: impl Into<Resource>, service: S) -> Self {
        Fallback::new(resource, Backup(service))
    }
}
