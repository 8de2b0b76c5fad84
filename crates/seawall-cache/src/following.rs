//! A read that waits for another's answer.

use std::task::{Context, Poll, ready};
use std::time::Duration;

use seawall_core::context::{CallContext, Expiry};
use seawall_core::meter::Event;
use seawall_core::protocol::Reuse;
use seawall_core::time::Tick;
use seawall_core::{RejectionKind, degraded};

use crate::engine::Engine;
use crate::fetch::{Fetched, TIMED_OUT};
use crate::flights::{Ticket, Woken};
use crate::landing::Landing;
use crate::{Key, Value};

pub(crate) struct Following {
    /// The end of the settings' `wait`.
    limit: Tick,
    expiry: Expiry,
}

impl Following {
    /// Begins the wait of the running code, whose sender has so much `patience`.
    #[inline]
    pub(crate) fn begin<K: Key, V: Value>(
        engine: &Engine<K, V>,
        patience: Option<Duration>,
    ) -> Following {
        let (now, inherited) = (Tick::now(), CallContext::current().expiry);
        let expiry = patience.map_or(inherited, |it| inherited.earlier(Expiry::callers(now, it)));
        Following { limit: now + engine.tuning().settings.wait, expiry }
    }

    /// The context for a call of its own, which has only what is left of its time.
    pub(crate) fn context(&self) -> CallContext {
        let mut context = CallContext::current();
        context.expiry = context.expiry.earlier(self.expiry);
        context
    }

    /// Is ready with `None` if this caller must make a call after all.
    #[inline]
    pub(crate) fn poll<Res, K: Key, V: Value, P: Reuse<Res, Copy = V>>(
        &self,
        protocol: &P,
        engine: &Engine<K, V>,
        ticket: &mut Ticket<Landing<V>>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Fetched<P::Answer>>> {
        if let Woken::TimedOut = ready!(ticket.poll_follow(self.limit.min(self.expiry.at), cx)) {
            return Poll::Ready(Some(self.time_out(engine, ticket)));
        }
        let Some(Landing { result: Some(result), trouble, degraded }) = ticket.outcome() else {
            return Poll::Ready(None);
        };
        engine.meter().count(Event::Merged);
        degraded.iter().copied().for_each(degraded::note);
        let result = match result {
            Ok(copy) => Ok(protocol.answer(copy.clone(), None)),
            Err(error) => Err(error.to_error()),
        };
        Poll::Ready(Some(Fetched { result, trouble: *trouble }))
    }

    #[cold]
    fn time_out<K: Key, V: Value, A>(
        &self,
        engine: &Engine<K, V>,
        ticket: &Ticket<Landing<V>>,
    ) -> Fetched<A> {
        let mut kind = RejectionKind::Deadline;
        if self.limit < self.expiry.at {
            // The leader hangs, and later calls begin anew.
            engine.flights.close(ticket);
            kind = RejectionKind::Timeout;
        }
        let rejection = engine.meter().rejection(kind);
        engine.meter().enforce(rejection.clone());
        Fetched { result: Err(rejection.into()), trouble: Some(TIMED_OUT) }
    }
}
