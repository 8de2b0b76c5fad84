//! Notes that inner layers leave for outer ones during one poll.
//!
//! A future can only answer `Pending`, but an outer layer needs to know why: time in our own
//! queue, or spent on the caller's upload, is not the dependency's latency. The notes also let
//! a whole stack share one clock reading and one timer.

use std::cell::Cell;
use std::time::Duration;

use crate::local::with;
use crate::time::Tick;

struct Notes {
    reading: Cell<Tick>,
    wake_by: Cell<Tick>,
    upload: Cell<Tick>,
    queued: Cell<bool>,
    deferred: Cell<bool>,
    sent_before: Cell<bool>,
    unready: Cell<bool>,
    /// Whether `not_before` is of this turn. A flag is cleared together with the others.
    must_wait: Cell<bool>,
    not_before: Cell<Tick>,
    called_at: Cell<Tick>,
}

thread_local! {
    static NOTES: Notes = const {
        Notes {
            reading: Cell::new(Tick::ZERO),
            wake_by: Cell::new(Tick::NEVER),
            upload: Cell::new(Tick::ZERO),
            queued: Cell::new(false),
            deferred: Cell::new(false),
            sent_before: Cell::new(false),
            unready: Cell::new(false),
            must_wait: Cell::new(false),
            not_before: Cell::new(Tick::ZERO),
            called_at: Cell::new(Tick::ZERO),
        }
    };
}

/// One poll, or the drop, of an inner future. Begin it just before, and read it just after.
#[derive(Debug)]
pub struct Turn(());

impl Turn {
    /// Clears the notes.
    #[inline]
    pub fn begin() -> Turn {
        with(&NOTES, |notes| {
            notes.reading.set(Tick::ZERO);
            notes.wake_by.set(Tick::NEVER);
            notes.upload.set(Tick::ZERO);
            notes.queued.set(false);
            notes.deferred.set(false);
            notes.sent_before.set(false);
            notes.unready.set(false);
            notes.must_wait.set(false);
        });
        Turn(())
    }

    /// Some moment of this turn: an inner layer's reading of the clock, or else a new one.
    #[inline]
    pub fn time(&self) -> Tick {
        with(&NOTES, |notes| {
            if notes.reading.get() == Tick::ZERO {
                notes.reading.set(Tick::now());
            }
            notes.reading.get()
        })
    }

    /// As [`time`](Self::time), unless the call's start is `known` already. Outer layers then get
    /// that as theirs.
    #[inline]
    pub fn start(&self, known: Tick) -> Tick {
        if known != Tick::ZERO {
            with(&NOTES, |notes| notes.reading.set(known));
        }
        self.time()
    }

    /// Since when the dependency has had a call that is `pending` or done, given that it was since
    /// `began` before this turn. Zero while it does not have it, or if it never had to wait.
    #[inline(always)]
    pub fn dependency_since(&self, began: Tick, pending: bool) -> Tick {
        if pending && self.queued() {
            Tick::ZERO
        } else if began != Tick::ZERO {
            began.max(self.upload())
        } else if pending {
            self.time()
        } else {
            began
        }
    }

    /// Whether the call is held in one of our own queues.
    #[inline]
    pub fn queued(&self) -> bool {
        with(&NOTES, |notes| notes.queued.get())
    }

    /// Whether the call is held until the service is less busy.
    #[inline]
    pub fn deferred(&self) -> bool {
        with(&NOTES, |notes| notes.deferred.get())
    }

    /// Whether an earlier attempt may have reached the dependency.
    #[inline]
    pub fn sent_before(&self) -> bool {
        with(&NOTES, |notes| notes.sent_before.get())
    }

    /// Whether the call waits for a service to be ready. That time is the dependency's.
    pub fn unready(&self) -> bool {
        with(&NOTES, |notes| notes.unready.get())
    }

    /// What is left of a wait that the dependency asked for in an answer that was not passed on.
    pub fn retry_after(&self) -> Option<Duration> {
        let not_before =
            with(&NOTES, |notes| notes.must_wait.get().then(|| notes.not_before.get()))?;
        Some(not_before.since(Tick::now())).filter(|left| !left.is_zero())
    }

    /// Until when the request's upload accounts for the wait. [`Tick::ZERO`] if it does not.
    #[inline]
    pub fn upload(&self) -> Tick {
        with(&NOTES, |notes| notes.upload.get())
    }

    /// When an inner layer's timer wakes this task at the latest.
    #[inline]
    pub fn wake_by(&self) -> Tick {
        with(&NOTES, |notes| notes.wake_by.get())
    }
}

/// Notes that the call is held in one of our own queues.
#[inline]
pub fn note_queued() {
    with(&NOTES, |notes| notes.queued.set(true));
}

/// Notes that the call is held until the service is less busy.
#[inline]
pub fn note_deferred() {
    with(&NOTES, |notes| notes.deferred.set(true));
}

/// Notes that the call is with the dependency. Any queue noted so far is a nested call's.
#[inline]
pub fn note_dispatched() {
    with(&NOTES, |notes| notes.queued.set(false));
}

/// Notes that an earlier attempt may have reached the dependency.
#[inline]
pub fn note_sent_before() {
    with(&NOTES, |notes| notes.sent_before.set(true));
}

pub(crate) fn note_unready() {
    with(&NOTES, |notes| notes.unready.set(true));
}

/// Notes that an answer which is not passed on asked for no retry before `moment`.
pub fn note_not_before(moment: Tick) {
    with(&NOTES, |notes| {
        notes.must_wait.set(true);
        notes.not_before.set(moment);
    });
}

/// Notes that the request's upload accounts for the wait until `until`.
#[inline]
pub fn note_upload(until: Tick) {
    with(&NOTES, |notes| notes.upload.set(until));
}

#[inline]
pub(crate) fn note_wake(at: Tick) {
    with(&NOTES, |notes| notes.wake_by.set(at));
}

/// Offers a reading of the clock, made in `call`, to the layers that are called next.
#[inline]
pub fn offer_call_time(now: Tick) {
    with(&NOTES, |notes| notes.called_at.set(now));
}

/// Takes the reading that an outer layer made in this same `call`. [`Tick::ZERO`] if none did.
#[inline]
pub fn take_call_time() -> Tick {
    with(&NOTES, |notes| notes.called_at.replace(Tick::ZERO))
}

/// Withdraws any offered reading on drop, so that it never outlives the `call` it was made in.
pub(crate) struct CallScope;

impl Drop for CallScope {
    #[inline]
    fn drop(&mut self) {
        take_call_time();
    }
}
