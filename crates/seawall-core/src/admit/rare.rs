//! A stage that is mostly off, and then takes no room in the future that every call moves.

use std::task::{Context, Poll};

use super::{Admission, Passage, Permit, Policy, Stop, Wait};
use crate::protocol::{Cut, Follower, Shape};
use crate::turn::Turn;
use crate::{BoxError, Rejection, Verdict};

/// As `Option<A>`, with the permit in a box.
#[derive(Clone, Debug)]
pub struct Rare<A>(pub Option<A>);

impl<Req, A: Policy<Req>> Policy<Req> for Rare<A> {
    type Permit = Box<A::Permit>;
    type Wait = RareWait<A::Wait>;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<Self::Permit, Self::Wait> {
        Admission::of(self, request)
    }

    #[inline(always)]
    fn admit_to(&self, request: &Req, place: &mut Option<Self::Permit>) -> Passage<Self::Wait> {
        if let Some(policy) = &self.0 {
            *place = admit(policy, request)?;
        }
        Ok(())
    }
}

type Boxed<G, W> = Result<Option<Box<G>>, Stop<RareWait<W>>>;

#[inline(never)]
fn admit<Req, A: Policy<Req>>(policy: &A, request: &Req) -> Boxed<A::Permit, A::Wait> {
    let mut permit = None;
    match policy.admit_to(request, &mut permit) {
        Ok(()) => Ok(permit.map(Box::new)),
        Err(Stop::Wait(wait)) => Err(Stop::Wait(RareWait(Box::new(wait)))),
        Err(Stop::Reject(rejection)) => Err(Stop::Reject(rejection)),
    }
}

/// A place in the queue of a [`Rare`] stage.
#[derive(Debug)]
pub struct RareWait<W>(Box<W>);

impl<Req, W: Wait<Req>> Wait<Req> for RareWait<W> {
    type Permit = Box<W::Permit>;

    fn poll_wait(
        &mut self,
        request: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Self::Permit>, Rejection>> {
        self.0.poll_wait(request, cx).map_ok(|permit| permit.map(Box::new))
    }

    fn is_queue(&self) -> bool {
        self.0.is_queue()
    }
}

impl<G: Permit> Permit for Box<G> {
    fn polling(&mut self) {
        (**self).polling();
    }

    fn polled(&mut self, turn: &Turn, pending: bool) {
        (**self).polled(turn, pending);
    }

    fn cancelled(&mut self, turn: &Turn) {
        (**self).cancelled(turn);
    }
}

impl<F: Follower> Follower for Box<F> {
    fn head(&mut self, shape: Shape, verdict: impl Fn() -> Verdict) -> bool {
        (**self).head(shape, verdict)
    }

    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Cut> {
        (**self).poll_idle(cx)
    }

    fn frame(&mut self) -> Option<Cut> {
        (**self).frame()
    }

    fn last_frame(&mut self) -> Option<Cut> {
        (**self).last_frame()
    }

    fn explain(&mut self, error: BoxError) -> BoxError {
        (**self).explain(error)
    }

    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        (**self).end(verdict);
    }
}
