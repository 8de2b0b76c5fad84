//! Where the followers of one call wait.
//!
//! Each has a time at which it gives up, which few ever reach. So they share one alarm, set for the
//! first one's time. Only those that must give up sooner, or still wait after it, need a timer each.

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use seawall_core::time::{Tick, Timer};
use tokio::runtime::{self, Handle};

use super::line::{Line, Number, Standing};

pub(super) struct Room<T> {
    /// Counted apart, as a timer keeps its waker long after the outcome should be gone.
    pub(super) line: Arc<Line>,
    pub(super) outcome: OnceLock<T>,
    alarm: OnceLock<Alarm>,
}

struct Alarm {
    at: Tick,
    /// Another runtime may be idle, or on another clock.
    runtime: runtime::Id,
    _timer: Timer,
}

impl Alarm {
    fn set(line: &Arc<Line>, at: Tick, runtime: runtime::Id) -> Alarm {
        let (mut timer, waker) = (Timer::default(), Waker::from(line.clone()));
        let will_ring = timer.poll_at(at, &mut Context::from_waker(&waker)).is_pending();
        Alarm { at: if will_ring { at } else { Tick::NEVER }, runtime, _timer: timer }
    }
}

impl<T> Room<T> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Room { line: Arc::default(), outcome: OnceLock::new(), alarm: OnceLock::new() })
    }

    /// Whether the alarm, which this sets if nobody has, rings no later than `until`.
    #[inline]
    fn rings_by(&self, until: Tick) -> bool {
        let runtime = Handle::current().id();
        let alarm = self.alarm.get_or_init(|| Alarm::set(&self.line, until, runtime));
        alarm.at <= until && alarm.runtime == runtime
    }
}

/// How a follower's wait ends.
pub(crate) enum Woken {
    /// The call is over.
    Landed,
    /// The leader has gone, and this follower takes over.
    Leads,
    TimedOut,
}

/// One follower's place in a room, given up on drop.
pub(super) struct Waiter<T> {
    room: Arc<Room<T>>,
    number: Option<Number>,
    timer: Timer,
}

impl<T> Waiter<T> {
    #[inline]
    pub(super) fn new(room: Arc<Room<T>>) -> Self {
        Waiter { room, number: None, timer: Timer::default() }
    }

    #[inline]
    pub(super) fn outcome(&self) -> Option<&T> {
        self.room.outcome.get()
    }

    /// Waits, at the longest `until` then.
    #[inline]
    pub(super) fn poll(&mut self, until: Tick, cx: &mut Context<'_>) -> Poll<Woken> {
        if self.outcome().is_some() {
            return Poll::Ready(Woken::Landed);
        }
        match self.room.line.stand(&mut self.number, cx.waker()) {
            Standing::Closed => Poll::Ready(Woken::Landed),
            Standing::Leads => Poll::Ready(Woken::Leads),
            Standing::Asleep { .. } if until == Tick::NEVER => Poll::Pending,
            Standing::Asleep { has_rung: false } if self.room.rings_by(until) => Poll::Pending,
            Standing::Asleep { .. } => self.timer.poll_at(until, cx).map(|()| Woken::TimedOut),
        }
    }
}

impl<T> Drop for Waiter<T> {
    #[inline]
    fn drop(&mut self) {
        if let (Some(number), None) = (self.number, self.outcome()) {
            self.room.line.leave(number);
        }
    }
}
