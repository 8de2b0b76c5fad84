//! The layer, service and future of every pattern that lets a call in, holds it, or refuses it.
//!
//! Such a pattern implements [`Policy`], and gets the tower contract from [`AdmitLayer`]. With
//! [`Reserve`] it also gets [back pressure](AdmitLayer::back_pressure). A pair of policies is a
//! policy too.

mod back_pressure;
mod blame;
mod chain;
mod each;
mod future;
mod layer;
mod rare;
mod witness;

use std::convert::Infallible;
use std::marker::PhantomData;
use std::task::{Context, Poll};

pub use back_pressure::{BackPressureLayer, BackPressureService, Reservation, Reserve};
pub use blame::Blame;
pub use chain::{Permits, Waits};
pub use each::{Each, EachPermit, EachWait};
pub use future::{Hold, Queued, ResponseFuture};
pub use layer::{AdmitLayer, AdmitService, call};
pub use rare::{Rare, RareWait};
pub use witness::{Record, Witness};

use crate::Rejection;
use crate::meter::Meter;
use crate::protocol::Follower;
use crate::turn::Turn;

/// Decides on each request. Clones share their state.
pub trait Policy<Req>: Clone {
    /// What an admitted call holds.
    type Permit: Permit;
    /// A place in the policy's queue, or [`NoWait`].
    type Wait: Wait<Req, Permit = Self::Permit>;

    /// Decides without blocking.
    fn admit(&self, request: &Req) -> Admission<Self::Permit, Self::Wait>;

    /// As [`admit`](Self::admit), with the permit put in its `place`, which is empty. Handing it
    /// back through each pair of a long chain would cost more than the policies do.
    #[inline(always)]
    #[doc(hidden)]
    fn admit_to(&self, request: &Req, place: &mut Option<Self::Permit>) -> Passage<Self::Wait> {
        match self.admit(request) {
            Admission::Go(permit) => {
                // It is empty, and saying so spares the code that would drop it.
                std::mem::forget(std::mem::replace(place, permit));
                Ok(())
            }
            Admission::Wait(wait) => Err(Stop::Wait(wait)),
            Admission::Reject(rejection) => Err(Stop::Reject(Box::new(rejection))),
        }
    }
}

/// Whether a call goes ahead at once.
#[doc(hidden)]
pub type Passage<Wait> = Result<(), Stop<Wait>>;

/// Why it does not.
#[derive(Debug)]
#[doc(hidden)]
pub enum Stop<Wait> {
    Wait(Wait),
    Reject(Box<Rejection>),
}

/// A policy's decision.
#[derive(Debug)]
pub enum Admission<Permit, Wait> {
    /// The call goes ahead, holding the permit if there is one.
    Go(Option<Permit>),
    /// The call waits.
    Wait(Wait),
    /// The call is refused.
    Reject(Rejection),
}

impl<Permit, Wait> Admission<Permit, Wait> {
    /// The decision of a policy that has its own [`admit_to`](Policy::admit_to).
    #[inline(always)]
    #[doc(hidden)]
    pub fn of<Req>(policy: &impl Policy<Req, Permit = Permit, Wait = Wait>, request: &Req) -> Self {
        let mut permit = None;
        match policy.admit_to(request, &mut permit) {
            Ok(()) => Admission::Go(permit),
            Err(Stop::Wait(wait)) => Admission::Wait(wait),
            Err(Stop::Reject(rejection)) => Admission::Reject(*rejection),
        }
    }

    /// Refuses a call and counts it, or lets it go ahead if the stage only observes.
    #[cold]
    pub fn refuse(meter: &Meter, rejection: Rejection) -> Self {
        meter.enforce(rejection).map_or(Admission::Go(None), Admission::Reject)
    }
}

/// A reservation, released on drop. It follows the response to its end.
pub trait Permit: Follower {
    /// The inner future is about to be polled. Unless it panics, [`polled`](Self::polled) follows.
    #[inline(always)]
    fn polling(&mut self) {}

    /// The inner future was polled, and is `pending` or done.
    #[inline(always)]
    fn polled(&mut self, _turn: &Turn, _pending: bool) {}

    /// The inner future was dropped before it was done.
    #[inline(always)]
    fn cancelled(&mut self, _turn: &Turn) {}
}

impl Permit for () {}

/// A place in a queue, given up on drop.
pub trait Wait<Req> {
    /// What the call holds once it is admitted.
    type Permit;

    /// Is ready when the call is admitted or refused.
    fn poll_wait(
        &mut self,
        request: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Self::Permit>, Rejection>>;

    /// Whether the wait is our own doing. If not, outer layers take it for the dependency's latency.
    fn is_queue(&self) -> bool {
        true
    }
}

/// The [`Policy::Wait`] of a policy that has no queue.
#[derive(Debug)]
pub struct NoWait<Permit>(pub(super) Infallible, PhantomData<fn() -> Permit>);

impl<Req, Permit> Wait<Req> for NoWait<Permit> {
    type Permit = Permit;

    fn poll_wait(
        &mut self,
        _: &Req,
        _: &mut Context<'_>,
    ) -> Poll<Result<Option<Permit>, Rejection>> {
        match self.0 {}
    }
}

/// `None` is a stage that is turned off.
impl<Req, A: Policy<Req>> Policy<Req> for Option<A> {
    type Permit = A::Permit;
    type Wait = A::Wait;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<A::Permit, A::Wait> {
        Admission::of(self, request)
    }

    #[inline(always)]
    fn admit_to(&self, request: &Req, place: &mut Option<A::Permit>) -> Passage<A::Wait> {
        match self {
            Some(policy) => policy.admit_to(request, place),
            None => Ok(()),
        }
    }
}
