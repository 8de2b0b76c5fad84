use std::mem;
use std::task::{Context, Poll, ready};

use seawall_core::context::Expiry;
use seawall_core::protocol::{Cut, Follower};
use seawall_core::time::{Tick, Timer};

use super::Deadline;

/// Cuts a response body that is not over by the deadline.
#[derive(Debug)]
pub struct DeadlineWatch {
    deadline: Deadline,
    expiry: Expiry,
    began: Tick,
    timer: Timer,
}

impl DeadlineWatch {
    #[inline]
    pub(super) fn new(deadline: Deadline, expiry: Expiry, began: Tick) -> DeadlineWatch {
        DeadlineWatch { deadline, expiry, began, timer: Timer::default() }
    }

    fn cut(&mut self) -> Option<Cut> {
        let expiry = mem::replace(&mut self.expiry, Expiry::NONE);
        Some(Cut { rejection: self.deadline.expire(expiry, self.began, true)?, expiry })
    }
}

impl Follower for DeadlineWatch {
    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Cut> {
        ready!(self.timer.poll_at(self.expiry.at, cx));
        self.cut().map_or(Poll::Pending, Poll::Ready)
    }

    fn frame(&mut self) -> Option<Cut> {
        if Tick::now() < self.expiry.at {
            return None;
        }
        // The frame was there when asked for, so the slow one is the reader.
        self.expiry.blames_before = Tick::ZERO;
        self.cut()
    }
}
