use std::task::{Context, Poll, ready};

use seawall_core::admit::{Permit, Wait};
use seawall_core::gate::Ticket;
use seawall_core::meter::Event;
use seawall_core::protocol::{Follower, Shape};
use seawall_core::time::{Tick, Timer};
use seawall_core::{Rejection, RejectionKind, Tuned, Verdict};

use crate::Bulkhead;

/// A place in a [`Bulkhead`], given back on drop.
#[derive(Debug)]
pub struct BulkheadPermit(Bulkhead);

impl BulkheadPermit {
    #[inline]
    pub(crate) fn entered(bulkhead: &Bulkhead) -> BulkheadPermit {
        let permit = BulkheadPermit(bulkhead.clone());
        bulkhead.0.meter.count(Event::Admitted);
        permit
    }
}

impl Permit for BulkheadPermit {}

impl Follower for BulkheadPermit {
    #[inline]
    fn head(&mut self, shape: Shape, _: impl FnOnce() -> Verdict) -> bool {
        shape == Shape::Finite || self.0.0.settings.limit != Tuned::Default
    }
}

impl Drop for BulkheadPermit {
    #[inline]
    fn drop(&mut self) {
        self.0.0.gate.leave();
    }
}

/// A place in a [`Bulkhead`]'s queue, given up on drop.
#[derive(Debug)]
pub struct BulkheadWait {
    bulkhead: Bulkhead,
    ticket: Option<Ticket>,
    until: Tick,
    timer: Timer,
}

impl BulkheadWait {
    pub(crate) fn new(bulkhead: &Bulkhead, ticket: Ticket, until: Tick) -> BulkheadWait {
        bulkhead.0.meter.count(Event::Queued);
        let (bulkhead, ticket) = (bulkhead.clone(), Some(ticket));
        BulkheadWait { bulkhead, ticket, until, timer: Timer::default() }
    }
}

impl Wait for BulkheadWait {
    type Permit = BulkheadPermit;

    fn poll_wait(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<BulkheadPermit>, Rejection>> {
        let state = &self.bulkhead.0;
        if self.ticket.take_if(|ticket| state.gate.poll(ticket, cx).is_ready()).is_some() {
            return Poll::Ready(Ok(Some(BulkheadPermit::entered(&self.bulkhead))));
        }
        ready!(self.timer.poll_at(self.until, cx));
        let rejection = state.meter.rejection(RejectionKind::BulkheadFull);
        Poll::Ready(state.meter.enforce(rejection).map_or(Ok(None), Err))
    }
}

impl Drop for BulkheadWait {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.bulkhead.0.gate.abandon(ticket);
        }
    }
}
