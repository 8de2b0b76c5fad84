//! One instance of a dependency.

use std::sync::{Arc, Weak};

use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy, Record, Witness};
use seawall_core::meter::{Event, Meter};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Outcome, RejectionKind, shareable};

use crate::Member;
use crate::fleet::Fleet;
use crate::seat::Seat;

/// The layer of an [`Instance`], for the protocol `P`.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::Plain;
/// use seawall_outlier::{OutlierSettings, Outliers};
/// use tower::{Service, ServiceBuilder};
///
/// let outliers = Outliers::new("search", OutlierSettings::default())?;
/// let mut replicas = [("a", Ok(())), ("b", Err("bad")), ("c", Ok(()))].map(|(name, answer)| {
///     ServiceBuilder::new()
///         .layer(outliers.instance(name).layer(Plain::new()))
///         .service_fn(move |()| async move { answer })
/// });
///
/// for turn in 0..200 {
///     let _ = replicas[turn % 3].call(()).await;
/// }
/// assert_eq!(outliers.ejected().len(), 1);
/// # Ok(()) }
/// ```
pub type InstanceLayer<P> = AdmitLayer<Instance, P>;

/// One instance among [`Outliers`](crate::Outliers). Clones are the same one.
#[derive(Clone, Debug)]
pub struct Instance(pub(crate) Arc<Membership>);

/// Apart from [`State`], which may linger, so that the instance leaves when it is dropped.
#[derive(Debug)]
pub(crate) struct Membership(Shared<State>);

#[derive(Debug)]
struct State {
    fleet: Arc<Fleet>,
    /// The fleet's, one load nearer. A call is mostly a chain of loads that wait for each other.
    meter: Meter,
    seat: Arc<Seat>,
}

shareable!(State);

impl State {
    #[inline]
    fn succeed(&self) {
        self.meter.count(Event::Success);
        self.seat.succeed();
    }

    #[cold]
    fn miss(&self, outcome: Outcome, term: u64) {
        self.meter.count(outcome.into());
        // Ejecting an overloaded instance would only pass its load to the next.
        if let Outcome::Failure(_) = outcome {
            self.fleet.fail(&self.seat, term);
        }
    }
}

impl Membership {
    pub(crate) fn leave(&self) {
        self.0.fleet.leave(&self.0.seat);
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Instance {
    pub(crate) fn join(fleet: &Arc<Fleet>, name: Arc<str>) -> Instance {
        let state =
            State { seat: fleet.join(name), fleet: fleet.clone(), meter: fleet.meter.clone() };
        Instance(Arc::new(Membership(Shared::new(state))))
    }

    /// `service` for a balancer: it is not ready while the instance is ejected.
    pub fn member<S, P>(&self, service: S, protocol: P) -> Member<S, P> {
        Member::new(self.clone(), service, protocol)
    }

    /// A layer that rejects calls while the instance is ejected, for callers that choose an
    /// instance themselves.
    pub fn layer<P>(&self, protocol: P) -> InstanceLayer<P> {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// Whether it is out of use.
    #[inline]
    pub fn is_ejected(&self) -> bool {
        self.seat().out_until().is_some()
    }

    #[inline]
    pub(crate) fn seat(&self) -> &Arc<Seat> {
        &self.0.0.seat
    }

    pub(crate) fn membership(&self) -> Weak<Membership> {
        Arc::downgrade(&self.0)
    }

    #[inline(always)]
    pub(crate) fn witness(&self) -> Witness<InstanceCall> {
        Witness::new(InstanceCall { state: self.0.0.clone(), term: self.seat().term() })
    }
}

impl<Req> Policy<Req> for Instance {
    type Permit = Witness<InstanceCall>;
    type Wait = NoWait<Self::Permit>;

    #[inline]
    fn admit(&self, _: &Req) -> Admission<Self::Permit, Self::Wait> {
        let Some(until) = self.seat().out_until() else {
            return Admission::Go(Some(self.witness()));
        };
        let meter = &self.0.0.fleet.meter;
        let rejection = meter.rejection(RejectionKind::BreakerOpen);
        Admission::refuse(meter, rejection.with_retry_after(until.since(Tick::now())))
    }
}

/// One call to an [`Instance`].
#[derive(Debug)]
pub struct InstanceCall {
    state: Shared<State>,
    term: u64,
}

impl Record for InstanceCall {
    #[inline(always)]
    fn record(&self, outcome: Outcome) {
        match outcome {
            Outcome::Success => self.state.succeed(),
            _ => self.state.miss(outcome, self.term),
        }
    }
}
