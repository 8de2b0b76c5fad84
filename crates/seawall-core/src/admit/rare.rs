//! A stage that is mostly off, and then takes no room in the future that every call moves.

use std::task::{Context, Poll};

use super::{Admission, Permit, Policy, Wait};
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
        self.0.as_ref().map_or(Admission::Go(None), |policy| admit(policy, request))
    }
}

#[inline(never)]
fn admit<Req, A: Policy<Req>>(
    policy: &A,
    request: &Req,
) -> Admission<Box<A::Permit>, RareWait<A::Wait>> {
    match policy.admit(request) {
        Admission::Go(permit) => Admission::Go(permit.map(Box::new)),
        Admission::Wait(wait) => Admission::Wait(RareWait(Box::new(wait))),
        Admission::Reject(rejection) => Admission::Reject(rejection),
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
