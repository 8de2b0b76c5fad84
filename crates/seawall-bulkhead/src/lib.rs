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
//!
//! For a load balancer, it can hold back readiness in place of rejecting:
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! # use seawall_bulkhead::{Bulkhead, BulkheadSettings};
//! # use seawall_core::{BoxError, Plain};
//! # use tower::{Service, ServiceBuilder, ServiceExt};
//! let bulkhead = Bulkhead::new("reports", BulkheadSettings::default().limit(1))?;
//! let mut service = ServiceBuilder::new()
//!     .layer(bulkhead.layer(Plain::new()).back_pressure())
//!     .service_fn(|id: u32| async move { Ok::<_, BoxError>(id) });
//!
//! let ready = service.ready().await?;
//! assert_eq!(bulkhead.in_flight(), 1);
//! assert_eq!(ready.call(1).await?, 1);
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod permit;
mod settings;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use seawall_core::admit::{Admission, AdmitLayer, BackPressureLayer, Policy, Reservation, Reserve};
use seawall_core::gate::{Gate, Joined, Place};
use seawall_core::live::Live;
use seawall_core::meter::{Event, Meter};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{RejectionKind, Resource, SettingError, Tuned, shareable};

pub use permit::{BulkheadPermit, BulkheadWait};
pub use settings::{BulkheadSettings, WhenFull};

/// The layer of a [`Bulkhead`], for the protocol `P`.
pub type BulkheadLayer<P> = AdmitLayer<Bulkhead, P>;

/// See [`Bulkhead::blocking_layer`].
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_bulkhead::{Bulkhead, BulkheadSettings};
/// use seawall_core::Plain;
/// use tower::{Service, ServiceBuilder, ServiceExt};
///
/// let bulkhead = Bulkhead::new("import", BulkheadSettings::default().limit(4))?;
/// let mut import = ServiceBuilder::new()
///     .layer(bulkhead.blocking_layer(Plain::new()))
///     .service_fn(async |row: u32| Ok::<_, std::io::Error>(row));
///
/// // `ready` waits for room in the queue.
/// assert_eq!(import.ready().await?.call(7).await?, 7);
/// # Ok(()) }
/// ```
pub type BlockingLayer<P> = (BackPressureLayer<Bulkhead, P>, BulkheadLayer<P>);

/// One concurrency limit. Clones, and all layers made from them, share it.
#[derive(Clone, Debug)]
pub struct Bulkhead(Shared<State>);

#[derive(Debug)]
struct State {
    gate: Arc<Gate>,
    /// Whether an open-ended stream keeps its place after its head.
    counts_streams: AtomicBool,
    settings: Live<BulkheadSettings>,
    meter: Meter,
    /// Admits as many as can run or queue, for producers to wait at.
    entrance: OnceLock<Bulkhead>,
}

shareable!(State);
shareable!(BulkheadSettings);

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
        let (counts_streams, entrance) = Default::default();
        let live = Live::new(settings.clone());
        let state = State { gate, counts_streams, settings: live, meter, entrance };
        let bulkhead = Bulkhead(Shared::new(state));
        bulkhead.apply(&settings);
        bulkhead
    }

    /// The settings in force.
    pub fn settings(&self) -> BulkheadSettings {
        BulkheadSettings::clone(&self.0.settings.load())
    }

    /// Changes the settings of every clone and layer. Calls in progress stay counted, so a lower
    /// limit is reached as they end, and a higher one lets waiting calls in at once. A call that
    /// waits keeps its place and its time, even in a queue that has become shorter.
    pub fn update(&self, settings: BulkheadSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.set(settings))
    }

    /// Lets in every call, those that wait too, until the next [`update`](Self::update).
    #[doc(hidden)]
    pub fn stand_down(&self) {
        self.0.gate.set_stood_down(true);
        self.0.gate.set_limit(u32::MAX);
        self.0.entrance.get().into_iter().for_each(Bulkhead::stand_down);
    }

    fn set(&self, settings: BulkheadSettings) {
        self.0.settings.replace(|_| {
            self.apply(&settings);
            settings
        });
    }

    fn apply(&self, settings: &BulkheadSettings) {
        let State { gate, counts_streams, meter, entrance, .. } = &*self.0;
        counts_streams.store(settings.limit != Tuned::Default, Relaxed);
        meter.set_observe_only(settings.observe_only);
        if settings.observe_only && gate.waiting() > 0 {
            gate.set_limit(u32::MAX);
        }
        gate.set_limit(settings.places());
        gate.set_stood_down(false);
        if let Some(entrance) = entrance.get() {
            entrance.set(settings.entrance());
        }
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> BulkheadLayer<P> {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// A layer that blocks its producers: `poll_ready` waits until there is room in the queue, so
    /// a full queue rejects nobody. A call still gives up after `wait`.
    pub fn blocking_layer<P: Clone>(&self, protocol: P) -> BlockingLayer<P> {
        let State { settings, meter, entrance, .. } = &*self.0;
        let create = |settings: &BulkheadSettings| {
            Bulkhead::of(meter.resource(), "bulkhead_entrance", settings.entrance())
        };
        if entrance.get().is_none() {
            // As a change of the settings, so that it cannot miss one that is under way.
            settings.replace(|settings| {
                entrance.get_or_init(|| create(settings));
                settings.clone()
            });
        }
        let entrance = entrance.get_or_init(|| create(&settings.load()));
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
        let settings = settings.load();
        let may_wait = !settings.wait.is_zero() && !meter.observes();
        let capacity = if may_wait { settings.queue_places() } else { 0 };
        let displaces_below = (capacity > 0 && settings.when_full == WhenFull::DropOldest).into();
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
