//! Load shedding that finds the capacity by itself.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::{BoxError, Plain, Priority};
//! use seawall_shed::{PriorityLayer, Shed, ShedSettings};
//! use tower::{Service, ServiceBuilder};
//!
//! let mut service = ServiceBuilder::new()
//!     .layer(PriorityLayer::new(|&job: &&str| (job == "pay").then_some(Priority::Critical)))
//!     .layer(Shed::new("worker", ShedSettings::default())?.layer(Plain::new()))
//!     .service_fn(|job: &'static str| async move { Ok::<_, BoxError>(job.len()) });
//!
//! assert_eq!(service.call("pay").await?, 3);
//! # Ok(()) }
//! ```
//!
//! A bulkhead has the limit that you give it. A [`Shed`] measures throughput and latency, and
//! refuses calls only once letting more in has been shown to add nothing but waiting. A call counts
//! until its response head, so streams and slow readers do not.
//!
//! A [`Throttle`] is for the other side: a client that is being refused sends less.

#![forbid(unsafe_code)]

mod controller;
mod lingering;
mod monitor;
mod permit;
mod prioritize;
mod sessions;
mod settings;
mod state;
#[cfg(feature = "system")]
mod system;
mod terms;
mod throttle;
mod traffic;
mod triggers;

use seawall_core::admit::{Admission, AdmitLayer, Policy};
use seawall_core::context::CallContext;
use seawall_core::key::{Keys, NoKeys};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Priority, Resource, SettingError, turn};

pub use permit::{ShedPermit, ShedWait};
pub use prioritize::{PriorityLayer, PriorityService};
pub use settings::ShedSettings;
use state::State;
use terms::Class;
pub use throttle::{Throttle, ThrottleLayer, ThrottlePermit, ThrottleSettings};
pub use triggers::Trigger;

/// The layer of a [`Shed`], for the protocol `P`.
pub type ShedLayer<P, K = NoKeys> = AdmitLayer<Shed<K>, P>;

/// One adaptive limit. Clones, and all layers made from them, share it.
#[derive(Clone, Debug)]
pub struct Shed<K = NoKeys> {
    state: Shared<State>,
    keys: K,
}

impl Shed {
    /// A shedder that reports as `resource`, and sheds at random within a priority.
    pub fn new(
        resource: impl Into<Resource>,
        settings: ShedSettings,
    ) -> Result<Shed, SettingError> {
        SettingError::require(settings.session.is_none(), "session", "needs `Shed::keyed`")?;
        Shed::keyed(resource, settings, NoKeys)
    }
}

impl<K> Shed<K> {
    /// A shedder for which `keys` finds the `session` key, if the settings name one.
    pub fn keyed(
        resource: impl Into<Resource>,
        settings: ShedSettings,
        keys: K,
    ) -> Result<Shed<K>, SettingError> {
        settings.validate()?;
        let state = Shared::new(State::new(&resource.into(), settings));
        Ok(Shed { state, keys })
    }

    /// Replaces the settings, for all clones and layers. If they are invalid, nothing changes.
    /// The limit that was found stays, within the new bounds, and so do the sessions. Calls that
    /// wait keep their places.
    pub fn update(&self, settings: ShedSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.state.update(settings))
    }

    /// The settings now.
    pub fn settings(&self) -> ShedSettings {
        ShedSettings::clone(&self.state.settings.load())
    }

    /// For a shedder that is no longer used: lets in the calls that wait, withdraws its pressure
    /// and its say in the resource's health, and ends its task. Until the next
    /// [`update`](Self::update) it holds no call back.
    #[doc(hidden)]
    pub fn stand_down(&self) {
        self.state.stand_down();
    }

    /// The same shedder, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> Shed<L> {
        Shed { state: self.state.clone(), keys }
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> ShedLayer<P, K>
    where
        K: Clone,
    {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// How many calls may be in progress now.
    pub fn limit(&self) -> u32 {
        self.state.gate.limit()
    }

    /// Sheds load while `gauge` is above `threshold`, for as long as the [`Trigger`] is kept. The
    /// gauge is read up to ten times a second while there is traffic, and must not block.
    pub fn trigger(
        &self,
        name: impl Into<String>,
        threshold: f64,
        gauge: impl Fn() -> f64 + Send + Sync + 'static,
    ) -> Trigger {
        self.state.gauges.add(name.into(), threshold, gauge)
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for Shed<K> {
    type Permit = ShedPermit;
    type Wait = ShedWait;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<ShedPermit, ShedWait> {
        let priority = CallContext::current().priority;
        if priority == Priority::Probe {
            return Admission::Go(None);
        }
        let now = Tick::now();
        turn::offer_call_time(now);
        match self.state.visit(&self.keys, request, now) {
            None => permit::admit(&self.state, Class { priority, session: None }, now),
            Some(visit) => permit::admit_visit(&self.state, priority, visit, now),
        }
    }
}
