//! Rejects a request before any work starts, while a dependency that it needs is down.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! use seawall_core::{BoxError, Registry, Rejection, Status, find};
//! use seawall_guard::Guard;
//! use tower::{Service, ServiceBuilder};
//!
//! let registry = Registry::new();
//! let mut checkout = ServiceBuilder::new()
//!     .layer(Guard::all(&registry, ["payments"]).layer())
//!     .service_fn(|order: u32| async move { Ok::<_, BoxError>(order) });
//!
//! registry.resource("payments").set_override(Status::down("maintenance"), None);
//! let error = checkout.call(7).await.unwrap_err();
//! assert_eq!(find::<Rejection>(&*error).unwrap().resource(), "payments");
//! # }
//! ```
//!
//! A breaker stops the call to one dependency, after the handler has done its other work. A guard
//! stops the handler. It only looks at health, which follows the clock, so it lets requests
//! through again as soon as a breaker is due for a trial.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy, Reservation, Reserve};
use seawall_core::meter::{Event, Meter};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Plain, Registry, Rejection, RejectionKind, Resource, shareable};

/// How often a back-pressured service looks again, as health can improve at any moment.
const RECHECK: Duration = Duration::from_millis(100);

/// The layer of a [`Guard`]. It fits any protocol, as it reads no response.
pub type GuardLayer = AdmitLayer<Guard, Plain>;

/// Watches a list of dependencies.
///
/// It may be built before they are registered. One that still is not counts as down, and is logged.
#[derive(Clone, Debug)]
pub struct Guard(Shared<State>);

#[derive(Debug)]
struct State {
    watched: Box<[Watched]>,
    any_will_do: bool,
}

shareable!(State);

#[derive(Debug)]
struct Watched {
    meter: Meter,
    logged_unknown: AtomicBool,
}

impl Watched {
    #[inline]
    fn down_until(&self) -> Option<Tick> {
        let resource = self.meter.resource();
        if resource.is_registered() { resource.down_until() } else { Some(self.unknown(resource)) }
    }

    #[cold]
    fn unknown(&self, resource: &Resource) -> Tick {
        if !self.logged_unknown.swap(true, Relaxed) {
            tracing::error!(
                target: "seawall",
                resource = resource.name(),
                "a guard names a resource that no client or health check has registered, \
                 so it counts as down; check the spelling"
            );
        }
        Tick::NEVER
    }
}

impl Guard {
    /// Rejects while any of `names` is down.
    pub fn all(registry: &Registry, names: impl IntoIterator<Item: AsRef<str>>) -> Guard {
        Guard::new(registry, names, false)
    }

    /// Rejects only while every one of `names` is down, as for replicas.
    pub fn any(registry: &Registry, names: impl IntoIterator<Item: AsRef<str>>) -> Guard {
        Guard::new(registry, names, true)
    }

    fn new(
        registry: &Registry,
        names: impl IntoIterator<Item: AsRef<str>>,
        any_will_do: bool,
    ) -> Guard {
        let meters = names.into_iter().map(|it| Meter::new(&registry.expect(it.as_ref()), "guard"));
        Guard::of(meters, any_will_do)
    }

    fn of(meters: impl Iterator<Item = Meter>, any_will_do: bool) -> Guard {
        let watched = meters.map(|meter| Watched { meter, logged_unknown: false.into() }).collect();
        Guard(Shared::new(State { watched, any_will_do }))
    }

    /// Counts the requests that it would reject, and rejects none.
    #[must_use]
    pub fn observe_only(self) -> Guard {
        let meters = self.0.watched.iter().map(|it| it.meter.clone().observe_only(true));
        Guard::of(meters, self.0.any_will_do)
    }

    /// The layer.
    pub fn layer(&self) -> GuardLayer {
        AdmitLayer::new(self.clone(), Plain::new())
    }

    /// The dependency that decides how long the guard stays shut, and until when.
    #[inline]
    fn at_fault(&self) -> Option<(&Meter, Tick)> {
        let mut fault: Option<(&Meter, Tick)> = None;
        for watched in &self.0.watched {
            let decides = |until: Tick, so_far: Tick| {
                if self.0.any_will_do { until < so_far } else { until > so_far }
            };
            match watched.down_until() {
                None if self.0.any_will_do => return None,
                Some(until) if fault.is_none_or(|(_, so_far)| decides(until, so_far)) => {
                    fault = Some((&watched.meter, until));
                }
                _ => {}
            }
        }
        fault
    }
}

#[cold]
fn rejection(meter: &Meter, until: Tick) -> Rejection {
    let wait = until.time_left();
    meter.rejection(RejectionKind::DependencyDown).with_retry_after(wait)
}

impl<Req> Policy<Req> for Guard {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline]
    fn admit(&self, _: &Req) -> Admission<(), NoWait<()>> {
        match self.at_fault() {
            None => Admission::Go(None),
            Some((meter, until)) => Admission::refuse(meter, rejection(meter, until)),
        }
    }
}

impl Reserve for Guard {
    type Permit = ();

    fn reserve(&self) -> Reservation<()> {
        match self.at_fault() {
            Some((meter, _)) if meter.observes() => meter.count(Event::WouldReject),
            Some((_, until)) => return Reservation::retry_at(until.min(Tick::now() + RECHECK)),
            None => {}
        }
        Reservation::Now(None)
    }
}
