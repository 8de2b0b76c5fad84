//! Injects seeded latency, errors and aborted bodies, to show what the other layers make of them.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_chaos::{Chaos, ChaosSettings, OptIn};
//! use seawall_core::{BoxError, Percent, Plain};
//! use tower::{Service, ServiceBuilder};
//!
//! let fault = ChaosSettings::default().error(true).share(Percent(25.0)).seed(7);
//! let chaos = Chaos::new(OptIn::allow_faults(), "stock", [fault])?;
//! let mut service = ServiceBuilder::new()
//!     .layer(chaos.layer(Plain::new()))
//!     .service_fn(|id: u32| async move { Ok::<_, BoxError>(id) });
//!
//! let mut failed = 0;
//! for id in 0..1000 {
//!     failed += u32::from(service.call(id).await.is_err());
//! }
//! assert!((200..300).contains(&failed));
//! # Ok(()) }
//! ```
//!
//! The layer goes innermost. To the layers outside it, a fault is the dependency's own: latency
//! counts towards timeouts and slow calls, and an error is a transient failure.

#![forbid(unsafe_code)]

mod fault;
mod settings;
mod strike;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use seawall_core::admit::{Admission, AdmitLayer, Policy};
use seawall_core::key::{Keys, NoKeys};
use seawall_core::live::Live;
use seawall_core::meter::{Event, Meter};
use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError, shareable};

use fault::Fault;
pub use settings::ChaosSettings;
pub use strike::{ChaosPermit, ChaosWait};

/// The layer of a [`Chaos`], for the protocol `P`.
pub type ChaosLayer<P, K = NoKeys> = AdmitLayer<Chaos<K>, P>;

/// The program's consent to faults. It has no default and cannot be read from rules, so only code
/// can give it.
#[derive(Clone, Copy, Debug)]
pub struct OptIn(());

impl OptIn {
    /// Consents to real calls being delayed, failed and cut off.
    pub const fn allow_faults() -> OptIn {
        OptIn(())
    }
}

/// A list of faults, with `K` to find a request's path and key. Clones, and all layers made from
/// them, share one sequence of draws.
#[derive(Clone, Debug)]
pub struct Chaos<K = NoKeys> {
    state: Shared<State>,
    keys: K,
}

#[derive(Debug)]
struct State {
    faults: Live<Faults>,
    /// Spares calls a look at an empty list.
    has_faults: AtomicBool,
    active: AtomicBool,
    meter: Meter,
}

#[derive(Debug, Default)]
struct Faults(Vec<Arc<Fault>>);

shareable!(State);
shareable!(Faults);

impl Chaos {
    /// Faults that strike by share alone, and report as `resource`. A call meets the first that
    /// draws it.
    pub fn new(
        opt_in: OptIn,
        resource: impl Into<Resource>,
        faults: impl IntoIterator<Item = ChaosSettings>,
    ) -> Result<Chaos, SettingError> {
        let faults: Vec<_> = faults.into_iter().collect();
        for fault in &faults {
            let problem = "needs `Chaos::keyed`, to find it in a request";
            SettingError::require(fault.paths.is_empty(), "paths", problem)?;
            SettingError::require(fault.values.is_empty(), "values", problem)?;
        }
        Chaos::keyed(opt_in, resource, faults, NoKeys)
    }
}

impl<K: Clone> Chaos<K> {
    /// As [`new`](Chaos::new), for faults that also match on the path or the key that `keys` finds.
    pub fn keyed(
        _: OptIn,
        resource: impl Into<Resource>,
        faults: impl IntoIterator<Item = ChaosSettings>,
        keys: K,
    ) -> Result<Chaos<K>, SettingError> {
        let (faults, meter) = (Vec::from_iter(faults), Meter::new(&resource.into(), "chaos"));
        let none = Live::new(Faults::default());
        let state = State { faults: none, has_faults: false.into(), active: true.into(), meter };
        let chaos = Chaos { state: Shared::new(state), keys };
        chaos.update(faults).map(|()| chaos)
    }

    /// The faults in force.
    pub fn settings(&self) -> Vec<ChaosSettings> {
        self.state.faults.load().0.iter().map(|fault| fault.settings.clone()).collect()
    }

    /// Replaces the faults of every clone and layer. One that is unchanged and in the same place
    /// goes on with its draws, and calls that were struck already run their course. `paths` and
    /// `values` match nothing in a layer whose keys cannot find it.
    pub fn update(
        &self,
        faults: impl IntoIterator<Item = ChaosSettings>,
    ) -> Result<(), SettingError> {
        let (state, faults) = (&*self.state, Vec::from_iter(faults));
        faults.iter().try_for_each(ChaosSettings::validate)?;
        let (is_on, mut was_on) = (!faults.is_empty(), false);
        state.faults.replace(|old| {
            was_on = state.has_faults.swap(is_on, Relaxed);
            let fault = |(index, settings)| match old.0.get::<usize>(index) {
                Some(same) if same.settings == settings => same.clone(),
                _ => Arc::new(Fault::new(state.meter.resource().name(), index, settings)),
            };
            Faults(faults.into_iter().enumerate().map(fault).collect())
        });
        if is_on != was_on && state.active.load(Relaxed) {
            state.announce(is_on);
        }
        Ok(())
    }

    /// The same faults, with other `keys`.
    pub fn with_keys<Other>(&self, keys: Other) -> Chaos<Other> {
        Chaos { state: self.state.clone(), keys }
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> ChaosLayer<P, K> {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// Stops or resumes the faults. Calls that were struck already run their course.
    pub fn set_active(&self, active: bool) {
        let state = &*self.state;
        if state.active.swap(active, Relaxed) != active && state.has_faults.load(Relaxed) {
            state.announce(active);
        }
    }
}

impl State {
    fn announce(&self, is_on: bool) {
        let (resource, word) = (self.meter.resource().name(), if is_on { "on" } else { "off" });
        tracing::warn!(target: "seawall", resource, "fault injection is {word}");
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for Chaos<K> {
    type Permit = ChaosPermit;
    type Wait = ChaosWait;

    #[inline]
    fn admit(&self, request: &Req) -> Admission<ChaosPermit, ChaosWait> {
        let State { faults, has_faults, active, meter } = &*self.state;
        if !has_faults.load(Relaxed) || !active.load(Relaxed) {
            return Admission::Go(None);
        }
        for fault in faults.load().0.iter().filter(|fault| fault.matches(request, &self.keys)) {
            match fault.draw() {
                None => {}
                Some(_) if fault.settings.observe_only => meter.count(Event::WouldReject),
                Some(latency) => return strike::strike(&fault.settings, latency, meter),
            }
        }
        Admission::Go(None)
    }
}
