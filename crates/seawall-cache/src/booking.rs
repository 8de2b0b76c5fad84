//! A caller's place in a flight, apart from any borrow.

use std::sync::Arc;

use crate::engine::{Engine, Place};
use crate::flights::Ticket;
use crate::landing::Landing;

/// A seat that keeps its engine, for a future that borrows nothing. It is given up on drop.
pub(crate) struct Booking<K, V> {
    engine: Arc<Engine<K, V>>,
    ticket: Option<Ticket<Landing<V>>>,
}

impl<K, V> Booking<K, V> {
    #[inline(always)]
    pub(crate) fn new(engine: &Arc<Engine<K, V>>, seat: Place<'_, K, V>) -> Self {
        Booking { ticket: Some(seat.into_ticket()), engine: engine.clone() }
    }

    /// The engine, and the seat unless it has been taken.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> (&Engine<K, V>, Option<Place<'_, K, V>>) {
        (&self.engine, self.ticket.take().map(|ticket| self.engine.flights.resume(ticket)))
    }

    /// The engine, and the ticket of a seat that has not been taken.
    #[inline(always)]
    pub(crate) fn parts(&mut self) -> (&Engine<K, V>, &mut Ticket<Landing<V>>) {
        (&self.engine, self.ticket.as_mut().expect("polled after completion"))
    }

    /// Ends the flight that it leads, unless that has followers.
    #[inline(always)]
    pub(crate) fn land_alone(&mut self) -> bool {
        let (engine, ticket) = self.parts();
        let has_landed = engine.flights.land_alone(ticket);
        if has_landed {
            self.ticket = None;
        }
        has_landed
    }
}

impl<K, V> Drop for Booking<K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            drop(self.take());
        }
    }
}
