//! Sends a slow call a second time, and takes the first good answer.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::{BoxError, Plain};
//! use seawall_hedge::{Hedge, HedgeSettings};
//! use std::{cell::Cell, time::Duration};
//! use tower::{Service, ServiceBuilder};
//!
//! let calls = Cell::new(0);
//! let hedge = Hedge::new("search", HedgeSettings::default().delay(Duration::from_millis(20)))?;
//! let mut service = ServiceBuilder::new()
//!     .layer(hedge.layer(Plain::new().idempotent()))
//!     .service_fn(|query: u32| {
//!         let hangs = calls.replace(calls.get() + 1) == 50;
//!         async move {
//!             if hangs {
//!                 std::future::pending::<()>().await;
//!             }
//!             Ok::<_, BoxError>(query)
//!         }
//!     });
//!
//! for query in 0..100 {
//!     assert_eq!(service.call(query).await?, query);
//! }
//! assert_eq!(calls.get(), 101);
//! # Ok(()) }
//! ```
//!
//! Only idempotent requests are hedged, within a budget that successes earn, and never while the
//! dependency is down or has lately asked for less load. A hedge that fails or is refused changes
//! nothing. The layer goes inside a retry, and outside a breaker, a bulkhead and a timeout.

#![forbid(unsafe_code)]

mod future;
mod race;
mod service;
mod settings;
mod state;
mod watch;

use std::time::Duration;

use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError};

pub use future::ResponseFuture;
pub use service::{HedgeLayer, HedgeService};
pub use settings::HedgeSettings;
use state::State;

/// One hedging policy. Clones, and all layers made from them, share its budget and latencies.
#[derive(Clone, Debug)]
pub struct Hedge(Shared<State>);

impl Hedge {
    /// A hedging policy that reports as `resource`, and holds back while that is down.
    pub fn new(
        resource: impl Into<Resource>,
        settings: HedgeSettings,
    ) -> Result<Hedge, SettingError> {
        settings.validate()?;
        Ok(Hedge(Shared::new(State::new(&resource.into(), settings))))
    }

    /// The settings in force.
    pub fn settings(&self) -> HedgeSettings {
        HedgeSettings::clone(&self.0.settings.load())
    }

    /// Changes the settings of every clone and layer, and keeps the budget and the latencies that
    /// have been learnt. A call that is waiting keeps its delay.
    pub fn update(&self, settings: HedgeSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.update(settings))
    }

    /// How long a call that began now would wait for its hedge. `None` until that is learnt.
    pub fn delay(&self) -> Option<Duration> {
        self.0.delay()
    }

    /// The layer, for services that speak `protocol`.
    #[inline]
    pub fn layer<P>(&self, protocol: P) -> HedgeLayer<P> {
        HedgeLayer(Some((self.clone(), protocol)))
    }
}
