//! The part of an instance that calls read and write without a lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use seawall_core::meter::bump;
use seawall_core::time::Tick;
use thread_local::ThreadLocal;
use tokio::sync::Notify;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Count(AtomicU64);

#[derive(Debug, Default)]
pub(crate) struct Seat {
    pub(crate) id: u64,
    pub(crate) name: Arc<str>,
    /// When the ejection ends, or zero.
    until: AtomicU64,
    /// How many ejections there have been. A call from an earlier term decides nothing.
    term: AtomicU64,
    successes: ThreadLocal<Count>,
    /// Whether its service was not ready when it was last asked.
    pub(crate) is_unready: AtomicBool,
    recalled: Notify,
}

impl Seat {
    pub(crate) fn new(id: u64, name: Arc<str>) -> Seat {
        Seat { id, name, ..Seat::default() }
    }

    #[inline]
    pub(crate) fn term(&self) -> u64 {
        self.term.load(Relaxed)
    }

    #[inline]
    pub(crate) fn succeed(&self) {
        bump(&self.successes.get_or_default().0, 1);
    }

    pub(crate) fn successes(&self) -> u64 {
        self.successes.iter().map(|count| count.0.load(Relaxed)).sum()
    }

    /// If it is ejected, until when. This reads no clock while it is in.
    #[inline]
    pub(crate) fn out_until(&self) -> Option<Tick> {
        let until = Tick(self.until.load(Relaxed));
        if until == Tick::ZERO {
            return None;
        }
        if Tick::now() < until {
            return Some(until);
        }
        // If this fails, it has been ejected anew, which the next look sees.
        let _ = self.until.compare_exchange(until.0, 0, Relaxed, Relaxed);
        None
    }

    pub(crate) fn eject(&self, until: Tick) {
        self.term.fetch_add(1, Relaxed);
        self.until.store(until.0, Relaxed);
    }

    /// Ends the ejection early.
    pub(crate) fn recall(&self) {
        self.until.store(0, Relaxed);
        self.recalled.notify_waiters();
    }

    /// Waits until it is in.
    pub(crate) async fn returned(self: Arc<Self>) {
        loop {
            let recalled = self.recalled.notified();
            let Some(until) = self.out_until() else { return };
            let _ = tokio::time::timeout_at(until.instant(), recalled).await;
        }
    }
}
