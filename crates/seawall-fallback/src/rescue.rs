//! A stand-in in the making, within the fallback's own limits.

use std::pin::Pin;
use std::task::{Context, Poll};

use seawall_core::context::{self, CallContext, Expiry};
use seawall_core::headcount::Counted;
use seawall_core::meter::Event;
use seawall_core::shared::Shared;
use seawall_core::time::{Tick, Timer};

use crate::State;

pub(crate) struct Rescue<F> {
    future: Pin<Box<F>>,
    timer: Timer,
    expiry: Expiry,
    state: Shared<State>,
    _counted: Counted,
}

impl<F: Future<Output = Result<T, E>>, T, E> Rescue<F> {
    /// Calls `start` if there is room for one more, or if it `waits` for nothing.
    pub(crate) fn start(
        state: &Shared<State>,
        waits: bool,
        start: impl FnOnce() -> Option<F>,
    ) -> Option<Self> {
        let settings = state.settings.load();
        let limit = if waits { settings.limit } else { u32::MAX };
        let Some(_counted) = state.in_flight.add_within(limit) else {
            state.meter.count(Event::Rejected);
            return None;
        };
        let own = Expiry::own(Tick::now(), settings.timeout);
        let expiry = own.earlier(CallContext::current().expiry);
        let (future, timer) = (Box::pin(start()?), Timer::default());
        Some(Rescue { future, timer, expiry, state: state.clone(), _counted })
    }

    /// What comes of it, unless it is late.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, E>>> {
        let poll = self.timer.limit(self.future.as_mut().poll(cx), self.expiry.at, cx);
        if matches!(poll, Poll::Ready(None)) {
            self.state.meter.count(Event::TimedOut);
        }
        poll
    }

    /// Drops it so that a breaker inside can tell a timeout from a caller that hangs up.
    pub(crate) fn end(self) {
        context::cut(self.expiry, || drop(self));
    }
}
