use std::task::{Context, Poll, ready};
use std::time::Duration;

use seawall_core::context::Expiry;
use seawall_core::protocol::{Cut, Follower, Shape};
use seawall_core::time::{BoxTimer, Tick};
use seawall_core::{RejectionKind, Verdict};

use super::Timeout;

/// Cuts a response body that its reader has waited on for too long. Time in which the reader is
/// not asking does not count.
#[derive(Debug)]
pub struct StallWatch {
    timeout: Timeout,
    limit: Duration,
    idle_since: Option<Tick>,
    /// Moved only when it passes, so that a moving body does not reset the timer for each frame.
    due: Tick,
    timer: BoxTimer,
}

impl StallWatch {
    #[inline]
    pub(super) fn new(timeout: Timeout) -> StallWatch {
        let (limit, timer) = (Duration::MAX, BoxTimer::default());
        StallWatch { timeout, limit, idle_since: None, due: Tick::ZERO, timer }
    }
}

impl Follower for StallWatch {
    #[inline]
    fn head(&mut self, shape: Shape, _: impl FnOnce() -> Verdict) -> bool {
        self.timeout.0.stall(shape == Shape::OpenEnded).map(|limit| self.limit = limit).is_some()
    }

    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Cut> {
        let since = *self.idle_since.get_or_insert_with(Tick::now);
        let expiry = Expiry::own(since, self.limit);
        if self.due == Tick::ZERO {
            self.due = expiry.at;
        }
        loop {
            ready!(self.timer.poll_at(self.due, cx));
            if self.due >= expiry.at {
                break;
            }
            self.due = expiry.at;
        }
        self.due = Tick::NEVER;
        let meter = &self.timeout.0.meter;
        match meter.enforce(meter.rejection(RejectionKind::Stalled).with_sent(true)) {
            Some(rejection) => Poll::Ready(Cut { rejection, expiry }),
            None => Poll::Pending,
        }
    }

    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        self.idle_since = None;
        None
    }
}
