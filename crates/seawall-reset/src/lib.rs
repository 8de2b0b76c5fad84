//! Rebuilds a connection that is erratic, but never bad enough for a breaker.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::{BoxError, Plain};
//! use seawall_reset::{Reset, ResetSettings};
//! use tower::{Service, service_fn};
//!
//! let reset = Reset::new("sessions", ResetSettings::default())?;
//! let mut sessions = reset.connect(Plain::new(), || async {
//!     // Open the connection here.
//!     Ok::<_, BoxError>(service_fn(|id: u32| async move { Ok::<_, BoxError>(id) }))
//! });
//! assert_eq!(sessions.call(7).await?, 7);
//! # Ok(()) }
//! ```
//!
//! Each failure fills a bucket that drains with successes and with time. When it overflows, one
//! background task makes a new connection. The old one serves until then, and is dropped when its
//! last call ends.

#![forbid(unsafe_code)]

mod bucket;
mod generation;
mod link;
mod service;
mod settings;

use std::future::poll_fn;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use seawall_core::live::Live;
use seawall_core::meter::{Event, Meter};
use seawall_core::{BoxError, Resource, SettingError};
use tower_service::Service;

use bucket::Tuning;
use link::Link;
pub use service::{ResetCall, ResetService, ResetWait};
pub use settings::ResetSettings;

/// The settings and counters of one dependency's connections. Each connection that it makes has a
/// bucket of its own, so one `Reset` can serve a pool.
#[derive(Clone, Debug)]
pub struct Reset {
    tuning: Arc<Live<Tuning>>,
    meter: Meter,
}

impl Reset {
    /// A reset that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: ResetSettings,
    ) -> Result<Reset, SettingError> {
        settings.validate()?;
        let meter = Meter::new(&resource.into(), "reset");
        Ok(Reset { tuning: Arc::new(Live::new(Tuning::new(settings))), meter })
    }

    /// Changes the settings, for all clones and their connections. Each connection stays, with
    /// what is in its bucket. An attempt or a pause that has begun keeps its length.
    pub fn update(&self, settings: ResetSettings) -> Result<(), SettingError> {
        settings.validate()?;
        if settings != self.settings() {
            self.tuning.set(Tuning::new(settings));
        }
        Ok(())
    }

    /// The settings in force.
    pub fn settings(&self) -> ResetSettings {
        self.tuning.load().settings.clone()
    }

    /// A connection that speaks `protocol`. `connect` makes it at the first call, and again at
    /// each reset.
    pub fn connect<S, P, F, E>(
        &self,
        protocol: P,
        connect: impl Fn() -> F + Send + Sync + 'static,
    ) -> ResetService<S, P>
    where
        S: Send + Sync + 'static,
        F: Future<Output = Result<S, E>> + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        let connect = Arc::new(move || connect().map_err(Into::into).boxed());
        ResetService::new(Link::new(self.clone(), connect), protocol)
    }

    /// As [`connect`](Self::connect), from a `MakeService` and its target.
    pub fn make<M, T, P>(&self, protocol: P, maker: M, target: T) -> ResetService<M::Response, P>
    where
        M: Service<T, Response: Send + Sync, Error: Into<BoxError>, Future: Send> + Send + 'static,
        T: Clone + Send + Sync + 'static,
    {
        let maker = Arc::new(tokio::sync::Mutex::new(maker));
        self.connect(protocol, move || {
            let (maker, target) = (maker.clone(), target.clone());
            async move {
                let mut maker = maker.lock().await;
                poll_fn(|cx| maker.poll_ready(cx).map_err(Into::into)).await?;
                maker.call(target).await.map_err(Into::<BoxError>::into)
            }
        })
    }

    /// How often a connection has been replaced.
    pub fn resets(&self) -> u64 {
        self.meter.total(Event::Reset)
    }
}
