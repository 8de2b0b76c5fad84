//! A stand-in in the making, within the fallback's own limits.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use seawall_core::context::{self, CallContext, Expiry};
use seawall_core::headcount::Counted;
use seawall_core::meter::Event;
use seawall_core::time::{Tick, Timer};

use crate::State;

pub(crate) struct Rescue<F> {
    future: Pin<Box<F>>,
    timer: Timer,
    /// Unset for one that is not meant to wait, unless it has.
    expiry: Option<Expiry>,
    _counted: Option<Counted>,
}

fn expiry_from_now(state: &State) -> Expiry {
    Expiry::own(Tick::now(), state.settings.load().timeout).earlier(CallContext::current().expiry)
}

impl<F: Future<Output = Result<T, E>>, T, E> Rescue<F> {
    /// Calls `start` if there is room for one more, or if it `waits` for nothing.
    #[inline]
    pub(crate) fn start(
        state: &State,
        waits: bool,
        start: impl FnOnce() -> Option<F>,
    ) -> Option<Self> {
        let (mut expiry, mut _counted) = (None, None);
        if waits {
            _counted = state.in_flight.add_within(state.settings.load().limit);
            if _counted.is_none() {
                state.meter.count(Event::Rejected);
                return None;
            }
            expiry = Some(expiry_from_now(state));
        }
        Some(Rescue { future: Box::pin(start()?), timer: Timer::default(), expiry, _counted })
    }

    /// What comes of it, unless it is late.
    #[inline]
    pub(crate) fn poll(
        &mut self,
        state: &State,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<T, E>>> {
        if let Poll::Ready(result) = self.future.as_mut().poll(cx) {
            return Poll::Ready(Some(result));
        }
        let expiry = self.expiry.get_or_insert_with(|| expiry_from_now(state));
        ready!(self.timer.poll_at(expiry.at, cx));
        state.meter.count(Event::TimedOut);
        Poll::Ready(None)
    }

    /// Drops it so that a breaker inside can tell a timeout from a caller that hangs up.
    #[inline]
    pub(crate) fn end(self) {
        if let Some(expiry) = self.expiry {
            context::cut(expiry, || drop(self));
        }
    }
}
