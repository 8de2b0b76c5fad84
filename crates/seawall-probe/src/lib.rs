//! A health check that finds out when a dependency is back, so that no user's call has to.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_breaker::Breaker;
//! use seawall_core::{BoxError, Plain, Resource};
//! use seawall_probe::Probe;
//! use tower::{Service, ServiceBuilder};
//!
//! # async fn ping() -> std::io::Result<()> { Ok(()) }
//! let database = Resource::from("database");
//! let breaker = Breaker::new(&database, Default::default())?;
//! let probe = Probe::new(&database, Default::default(), Some(breaker.clone()))?;
//! let _probing = probe.start(ping);
//!
//! let mut service = ServiceBuilder::new()
//!     .layer(probe.layer())
//!     .layer(breaker.layer(Plain::new()))
//!     .service_fn(async |id: u32| Ok::<_, BoxError>(id));
//! assert_eq!(service.call(7).await?, 7);
//! # Ok(()) }
//! ```
//!
//! The layer goes just outside the breaker. It keeps calls from becoming the breaker's trials, and
//! lets traffic back gradually. It does nothing until a check has passed once, so a broken check
//! leaves the breaker as it was.

#![forbid(unsafe_code)]

mod checking;
mod judge;
mod policy;
mod settings;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use seawall_breaker::Breaker;
use seawall_core::admit::AdmitLayer;
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Plain, Resource, SettingError, shareable};
use tokio::sync::watch;

pub use checking::Probing;
pub use settings::ProbeSettings;

/// The layer of a [`Probe`]. It fits any protocol, as it reads no response.
pub type ProbeLayer = AdmitLayer<Probe, Plain>;

/// The probing of one dependency. Clones, and all layers made from them, share it.
#[derive(Clone, Debug)]
pub struct Probe(Shared<State>);

#[derive(Debug)]
struct State {
    orders: Live<Orders>,
    /// Tells the running checks that the orders have changed.
    changes: watch::Sender<()>,
    meter: Meter,
    /// How many checks are in charge, how many of them have yet to pass often enough in a row, and
    /// how many hold the dependency down.
    checks: AtomicU32,
    doubting: AtomicU32,
    down: AtomicU32,
    /// Zero unless traffic is ramping up.
    ramp_ends: AtomicU64,
    last_admitted: AtomicU64,
}

#[derive(Clone, Debug)]
struct Orders {
    settings: ProbeSettings,
    breaker: Option<Breaker>,
    stood_down: bool,
}

shareable!(State);
shareable!(Orders);

impl Probe {
    /// A probe that reports as `resource`, and takes over the trials of `breaker`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: ProbeSettings,
        breaker: Option<Breaker>,
    ) -> Result<Probe, SettingError> {
        settings.validate()?;
        let meter = Meter::new(&resource.into(), "probe").observe_only(settings.observe_only);
        let (checks, doubting, down, ramp_ends, last_admitted) = Default::default();
        Ok(Probe(Shared::new(State {
            orders: Live::new(Orders { settings, breaker, stood_down: false }),
            changes: watch::Sender::new(()),
            meter,
            checks,
            doubting,
            down,
            ramp_ends,
            last_admitted,
        })))
    }

    /// The settings in force.
    pub fn settings(&self) -> ProbeSettings {
        self.0.orders.load().settings.clone()
    }

    /// Changes the settings of every clone, layer and running check, and keeps what the checks
    /// have found. A check that is under way keeps its `timeout`.
    pub fn update(&self, settings: ProbeSettings) -> Result<(), SettingError> {
        settings.validate()?;
        self.order(|orders| {
            self.0.meter.set_observe_only(settings.observe_only);
            self.0.ramp_ends.fetch_min((Tick::now() + settings.ramp).0, Relaxed);
            (orders.settings, orders.stood_down) = (settings, false);
        });
        Ok(())
    }

    /// Takes over the trials of `breaker`, in place of those of the one that it had.
    #[doc(hidden)]
    pub fn steer(&self, breaker: Option<Breaker>) {
        self.order(|orders| orders.breaker = breaker);
    }

    /// Has its checks stop, and withdraw what they say of the resource's health, until the next
    /// [`update`](Self::update).
    #[doc(hidden)]
    pub fn stand_down(&self) {
        self.order(|orders| orders.stood_down = true);
    }

    fn order(&self, change: impl FnOnce(&mut Orders)) {
        self.0.orders.replace(|orders| {
            let mut orders = orders.clone();
            change(&mut orders);
            orders
        });
        self.0.changes.send_replace(());
    }

    /// The layer.
    pub fn layer(&self) -> ProbeLayer {
        AdmitLayer::new(self.clone(), Plain::new())
    }
}
