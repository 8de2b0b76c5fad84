//! A concurrency limit with a bounded, timed wait, so that one slow dependency cannot hold every
//! task and connection.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_bulkhead::{Bulkhead, BulkheadSettings};
//! use seawall_core::{BoxError, Plain};
//! use tower::{Service, ServiceBuilder};
//!
//! let bulkhead = Bulkhead::new("reports", BulkheadSettings::default().limit(1).queue(0))?;
//! let mut service = ServiceBuilder::new()
//!     .layer(bulkhead.layer(Plain::new()))
//!     .service_fn(|id: u32| async move { Ok::<_, BoxError>(id) });
//!
//! let first = service.call(1);
//! assert!(service.call(2).await.is_err());
//! assert_eq!(first.await?, 1);
//! # Ok(()) }
//! ```
//!
//! A rate limit counts calls per unit of time. A bulkhead counts calls in progress, each until its
//! last body frame.

#![forbid(unsafe_code)]

mod permit;
mod settings;

use std::sync::{Arc, OnceLock};

use seawall_core::admit::{Admission, AdmitLayer, BackPressureLayer, Policy, Reservation, Reserve};
use seawall_core::gate::{Gate, Joined, Place};
use seawall_core::meter::{Event, Meter};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{RejectionKind, Resource, SettingError, shareable};

pub use permit::{BulkheadPermit, BulkheadWait};
pub use settings::{BulkheadSettings, WhenFull};

/// The layer of a [`Bulkhead`], for the protocol `P`.
pub type BulkheadLayer<P> = AdmitLayer<Bulkhead, P>;

/// See [`Bulkhead::blocking_layer`].
pub type BlockingLayer<P> = (BackPressureLayer<Bulkhead, P>, BulkheadLayer<P>);

/// One concurrency limit. Clones, and all layers made from them, share it.
#[derive(Clone, Debug)]
pub struct Bulkhead(Shared<State>);

#[derive(Debug)]
struct State {
    gate: Arc<Gate>,
    settings: BulkheadSettings,
    meter: Meter,
    /// Admits as many as can run or queue, for producers to wait at.
    entrance: OnceLock<Bulkhead>,
}

shareable!(State);

impl Bulkhead {
    /// A bulkhead that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: BulkheadSettings,
    ) -> Result<Bulkhead, SettingError> {
        settings.validate()?;
        Ok(Bulkhead::of(&resource.into(), "bulkhead", settings))
    }

    fn of(resource: &Resource, stage: &'static str, settings: BulkheadSettings) -> Bulkhead {
        let gate = Arc::new(Gate::new(settings.places()));
        let meter = Meter::with_gauges(resource, stage, gate.gauges());
        let meter = meter.observe_only(settings.observe_only);
        Bulkhead(Shared::new(State { gate, settings, meter, entrance: OnceLock::new() }))
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> BulkheadLayer<P> {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// A layer that blocks its producers: `poll_ready` waits until there is room in the queue, so
    /// a full queue rejects nobody. A call still gives up after `wait`.
    pub fn blocking_layer<P: Clone>(&self, protocol: P) -> BlockingLayer<P> {
        let State { settings, meter, entrance, .. } = &*self.0;
        let entrance = entrance.get_or_init(|| {
            let places = settings.places().saturating_add(settings.queue_places());
            let settings = settings.clone().limit(places);
            Bulkhead::of(meter.resource(), "bulkhead_entrance", settings)
        });
        (entrance.layer(protocol.clone()).back_pressure(), self.layer(protocol))
    }

    /// How many calls are in progress.
    pub fn in_flight(&self) -> u32 {
        self.0.gate.inside()
    }

    /// How many calls wait.
    pub fn queued(&self) -> u32 {
        self.0.gate.waiting()
    }

    #[cold]
    fn queue(&self) -> Admission<BulkheadPermit, BulkheadWait> {
        let State { gate, settings, meter, .. } = &*self.0;
        let may_wait = !settings.wait.is_zero() && !meter.observes();
        let capacity = if may_wait { settings.queue_places() } else { 0 };
        let displaces_below = (settings.when_full == WhenFull::DropOldest).into();
        match gate.join(Place { capacity, rank: 0, displaces_below }) {
            Joined::Entered => Admission::Go(Some(BulkheadPermit::entered(self))),
            Joined::Queued(ticket) => {
                Admission::Wait(BulkheadWait::new(self, ticket, Tick::now() + settings.wait))
            }
            Joined::Full => Admission::refuse(meter, meter.rejection(RejectionKind::BulkheadFull)),
        }
    }
}

impl<Req> Policy<Req> for Bulkhead {
    type Permit = BulkheadPermit;
    type Wait = BulkheadWait;

    #[inline]
    fn admit(&self, _: &Req) -> Admission<BulkheadPermit, BulkheadWait> {
        if self.0.gate.try_enter() {
            return Admission::Go(Some(BulkheadPermit::entered(self)));
        }
        self.queue()
    }
}

/// With back pressure, the service waits for as long as it takes, whatever `queue` and `wait` say.
impl Reserve for Bulkhead {
    type Permit = BulkheadPermit;

    fn reserve(&self) -> Reservation<BulkheadPermit> {
        let State { gate, meter, .. } = &*self.0;
        let capacity = if meter.observes() { 0 } else { u32::MAX };
        match if gate.try_enter() {
            Joined::Entered
        } else {
            gate.join(Place { capacity, ..Place::default() })
        } {
            Joined::Entered => Reservation::Now(Some(BulkheadPermit::entered(self))),
            Joined::Queued(ticket) => {
                Reservation::after(BulkheadWait::new(self, ticket, Tick::NEVER))
            }
            Joined::Full => {
                meter.count(Event::WouldReject);
                Reservation::Now(None)
            }
        }
    }
}
