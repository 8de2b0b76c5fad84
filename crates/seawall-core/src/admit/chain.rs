//! Two policies as one. A stack of `(a, (b, c))` moves each request and response once, where
//! three layers would move them three times.

use std::task::{Context, Poll, ready};

use super::{Admission, Passage, Permit, Policy, Stop, Wait};
use crate::protocol::{Cut, Follower, Shape};
use crate::turn::{self, Turn};
use crate::{Rejection, Verdict};

/// The permits of two policies.
#[derive(Debug)]
pub struct Permits<A, B> {
    // First, so that it is released first.
    inner: Option<B>,
    outer: Option<A>,
}

impl<A, B> Permits<A, B> {
    #[inline(always)]
    fn of(outer: Option<A>, inner: Option<B>) -> Option<Self> {
        (outer.is_some() || inner.is_some()).then_some(Permits { inner, outer })
    }
}

/// Runs the same code for whichever of the two permits are held, the inner one first.
macro_rules! each {
    ($permits:expr, |$permit:ident| $body:expr) => {
        [$permits.inner.as_mut().map(|$permit| $body), $permits.outer.as_mut().map(|$permit| $body)]
    };
}

impl<A: Permit, B: Permit> Permit for Permits<A, B> {
    #[inline(always)]
    fn polling(&mut self) {
        each!(self, |permit| permit.polling());
    }

    #[inline(always)]
    fn polled(&mut self, turn: &Turn, pending: bool) {
        each!(self, |permit| permit.polled(turn, pending));
    }

    #[inline]
    fn cancelled(&mut self, turn: &Turn) {
        each!(self, |permit| permit.cancelled(turn));
    }
}

impl<A: Follower, B: Follower> Follower for Permits<A, B> {
    #[inline(always)]
    fn head(&mut self, shape: Shape, verdict: impl Fn() -> Verdict) -> bool {
        let [inner, outer] = each!(self, |permit| permit.head(shape, &verdict));
        if inner == Some(false) {
            self.inner = None;
        }
        if outer == Some(false) {
            self.outer = None;
        }
        inner == Some(true) || outer == Some(true)
    }

    #[inline]
    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Cut> {
        let polls = each!(self, |permit| permit.poll_idle(cx));
        polls.into_iter().flatten().find(Poll::is_ready).unwrap_or(Poll::Pending)
    }

    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        let [inner, outer] = each!(self, |permit| permit.frame());
        inner.flatten().or(outer.flatten())
    }

    #[inline]
    fn last_frame(&mut self) -> Option<Cut> {
        let [inner, outer] = each!(self, |permit| permit.last_frame());
        inner.flatten().or(outer.flatten())
    }

    #[inline(always)]
    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        each!(self, |permit| permit.end(&verdict));
    }
}

/// A call that waits for one of two policies.
#[derive(Debug)]
pub enum Waits<OuterWait, OuterPermit, Inner, InnerWait> {
    /// The inner policy is yet to be asked.
    Outer(OuterWait, Inner),
    /// The outer policy has admitted the call.
    Inner(Option<OuterPermit>, InnerWait),
}

/// Tells a permit that is held already that its call waits for a later policy.
pub(super) fn note_wait(held: &mut impl Permit, is_queue: bool) {
    let turn = Turn::begin();
    if is_queue {
        turn::note_queued();
    }
    held.polled(&turn, true);
}

impl<Req, W, B> Wait<Req> for Waits<W, W::Permit, B, B::Wait>
where
    W: Wait<Req, Permit: Permit>,
    B: Policy<Req>,
{
    type Permit = Permits<W::Permit, B::Permit>;

    fn poll_wait(
        &mut self,
        request: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Self::Permit>, Rejection>> {
        loop {
            match self {
                Waits::Outer(wait, inner) => {
                    let outer = ready!(wait.poll_wait(request, cx))?;
                    let _scope = turn::CallScope;
                    match inner.admit(request) {
                        Admission::Go(inner) => return Poll::Ready(Ok(Permits::of(outer, inner))),
                        Admission::Wait(wait) => *self = Waits::Inner(outer, wait),
                        Admission::Reject(rejection) => return Poll::Ready(Err(rejection)),
                    }
                }
                Waits::Inner(outer, wait) => {
                    if let Some(outer) = outer {
                        note_wait(outer, wait.is_queue());
                    }
                    let inner = ready!(wait.poll_wait(request, cx))?;
                    return Poll::Ready(Ok(Permits::of(outer.take(), inner)));
                }
            }
        }
    }

    fn is_queue(&self) -> bool {
        match self {
            Waits::Outer(wait, _) => wait.is_queue(),
            Waits::Inner(_, wait) => wait.is_queue(),
        }
    }
}

/// The first policy, and then the second.
impl<Req, A: Policy<Req>, B: Policy<Req>> Policy<Req> for (A, B) {
    type Permit = Permits<A::Permit, B::Permit>;
    type Wait = Box<Waits<A::Wait, A::Permit, B, B::Wait>>;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<Self::Permit, Self::Wait> {
        Admission::of(self, request)
    }

    #[inline(always)]
    fn admit_to(&self, request: &Req, place: &mut Option<Self::Permit>) -> Passage<Self::Wait> {
        std::mem::forget(place.take());
        let permits = place.insert(Permits { inner: None, outer: None });
        let waits = match self.0.admit_to(request, &mut permits.outer) {
            Ok(()) => match self.1.admit_to(request, &mut permits.inner) {
                Ok(()) => {
                    if permits.outer.is_none() && permits.inner.is_none() {
                        std::mem::forget(place.take());
                    }
                    return Ok(());
                }
                Err(stop) => stop.map(|wait| Waits::Inner(permits.outer.take(), wait)),
            },
            Err(stop) => stop.map(|wait| Waits::Outer(wait, self.1.clone())),
        };
        *place = None;
        Err(waits)
    }
}

impl<W> Stop<W> {
    #[cold]
    fn map<V>(self, change: impl FnOnce(W) -> V) -> Stop<Box<V>> {
        match self {
            Stop::Wait(wait) => Stop::Wait(Box::new(change(wait))),
            Stop::Reject(rejection) => Stop::Reject(rejection),
        }
    }
}

impl<Req, W: Wait<Req>> Wait<Req> for Box<W> {
    type Permit = W::Permit;

    fn poll_wait(
        &mut self,
        request: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<W::Permit>, Rejection>> {
        (**self).poll_wait(request, cx)
    }

    fn is_queue(&self) -> bool {
        (**self).is_queue()
    }
}
