//! One caller's place in a flight, and how it ends.

use std::mem::{self, ManuallyDrop};
use std::num::NonZeroU64;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use seawall_core::context;
use seawall_core::time::Tick;

use super::Shard;
use super::room::{Room, Waiter, Woken};

/// A caller's place in a flight, given up on drop.
pub(crate) struct Seat<'a, K, T> {
    pub(super) shard: &'a Shard<K, T>,
    pub(crate) ticket: Ticket<T>,
}

/// A seat that borrows nothing. It must be [resumed](super::Flights::resume), if only to be given up.
pub(crate) struct Ticket<T> {
    pub(super) hash: u64,
    pub(super) number: NonZeroU64,
    /// The leader has none.
    pub(super) waiter: Option<Waiter<T>>,
}

impl<T> Ticket<T> {
    #[inline]
    pub(crate) fn leads(&self) -> bool {
        self.waiter.is_none()
    }

    /// Waits for the leader, at the longest `until` then.
    #[inline]
    pub(crate) fn poll_follow(&mut self, until: Tick, cx: &mut Context<'_>) -> Poll<Woken> {
        let woken =
            ready!(self.waiter.as_mut().map_or(Poll::Ready(Woken::Leads), |it| it.poll(until, cx)));
        if let Woken::Leads = woken {
            self.waiter = None;
        }
        Poll::Ready(woken)
    }

    /// What the leader has left for this follower. One that panics while landing leaves nothing.
    #[inline]
    pub(crate) fn outcome(&self) -> Option<&T> {
        self.waiter.as_ref()?.outcome()
    }
}

impl<K, T> Seat<'_, K, T> {
    #[inline(always)]
    pub(crate) fn into_ticket(self) -> Ticket<T> {
        let ticket = &mut ManuallyDrop::new(self).ticket;
        Ticket { waiter: ticket.waiter.take(), ..*ticket }
    }

    /// Whether any follower has mattered more than the running call does.
    pub(crate) fn is_outranked(&self) -> bool {
        self.shard.flight(&self.ticket, |flight| flight.highest > context::priority()) == Some(true)
    }

    /// Ends the flight that it leads, unless that has followers. `keep` is as for [`land`](Self::land).
    #[inline(always)]
    pub(crate) fn land_alone(self, keep: impl FnOnce(K)) -> Result<(), Self> {
        let Some((_shard, key)) = self.shard.remove_alone(&self.ticket) else { return Err(self) };
        mem::forget(self);
        if let Some(key) = key {
            keep(key);
        }
        Ok(())
    }

    /// Ends the flight that it leads. `keep` gets the key unless it has been invalidated, and runs
    /// before it can be. `outcome` is made only if anybody has followed.
    pub(crate) fn land(self, keep: impl FnOnce(K), outcome: impl FnOnce() -> T) {
        /// Releases the followers even if the user's `Clone` or `Hash` panics.
        struct Close<T>(Option<Arc<Room<T>>>);

        impl<T> Drop for Close<T> {
            fn drop(&mut self) {
                self.0.iter().for_each(|room| room.line.close());
            }
        }

        let (shard, Ticket { hash, number, .. }) = (self.shard, self.into_ticket());
        let close;
        {
            let flights = &mut shard.0.lock().1;
            let Ok(found) = flights.find_entry(hash, |it| it.number == number) else { return };
            let (flight, _) = found.remove();
            close = Close(flight.room);
            if flight.is_current {
                keep(flight.key);
            }
        }
        if let Some(room) = &close.0 {
            room.outcome.get_or_init(outcome);
        }
    }

    /// Leaves a flight that may not have landed. A leader's lead goes to the next.
    fn give_up(&self) {
        let (mut shard, Ticket { hash, number, waiter }) = (self.shard.0.lock(), &self.ticket);
        let Ok(mut found) = shard.1.find_entry(*hash, |it| it.number == *number) else { return };
        found.get_mut().aboard -= 1;
        if found.get().aboard == 0 {
            found.remove();
        } else if let (None, Some(room)) = (waiter, &found.get().room) {
            let line = room.line.clone();
            drop(shard);
            line.free_lead();
        }
    }
}

impl<K, T> Drop for Seat<'_, K, T> {
    #[inline]
    fn drop(&mut self) {
        if self.ticket.outcome().is_none() {
            self.give_up();
        }
    }
}
