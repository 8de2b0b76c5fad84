use std::task::{Context, Poll, ready};

use seawall_core::context::Expiry;
use seawall_core::protocol::{Cut, Follower, Shape};
use seawall_core::time::{Tick, Timer};
use seawall_core::{RejectionKind, Verdict};

use super::Timeout;

/// Cuts a response body that its reader has waited on for too long. Time in which the reader is
/// not asking does not count.
#[derive(Debug)]
pub struct StallWatch {
    timeout: Timeout,
    open_ended: bool,
    /// Zero while the reader is not waiting.
    idle_since: Tick,
    timer: Timer,
}

impl StallWatch {
    #[inline]
    pub(super) fn new(timeout: Timeout) -> StallWatch {
        StallWatch { timeout, open_ended: false, idle_since: Tick::ZERO, timer: Timer::default() }
    }
}

impl Follower for StallWatch {
    #[inline]
    fn head(&mut self, shape: Shape, _: impl FnOnce() -> Verdict) -> bool {
        self.open_ended = shape == Shape::OpenEnded;
        self.timeout.0.stall(self.open_ended).is_some()
    }

    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Cut> {
        let Some(limit) = self.timeout.0.stall(self.open_ended) else { return Poll::Pending };
        if self.idle_since == Tick::ZERO {
            self.idle_since = Tick::now();
        }
        let expiry = Expiry::own(self.idle_since, limit);
        ready!(self.timer.poll_at(expiry.at, cx));
        self.idle_since = Tick::NEVER;
        let meter = &self.timeout.0.meter;
        match meter.enforce(meter.rejection(RejectionKind::Stalled).with_sent(true)) {
            Some(rejection) => Poll::Ready(Cut { rejection, expiry }),
            None => Poll::Pending,
        }
    }

    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        self.idle_since = Tick::ZERO;
        None
    }
}
