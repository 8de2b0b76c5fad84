//! A permit for patterns that only need to know how each call ended.

use std::task::{Context, Poll};

use super::{Blame, Permit};
use crate::protocol::{Cut, Follower, Shape};
use crate::turn::Turn;
use crate::{FailureKind, Outcome, Verdict};

/// Where a [`Witness`] reports.
pub trait Record {
    /// The call ended so. It is told at most once.
    fn record(&self, outcome: Outcome);
}

/// A whole word, as padding beside a small tag makes every move of the permit stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
enum Phase {
    AwaitingHead,
    Reading,
    /// The body's reader waits for the dependency.
    Idle,
    Settled,
}

/// Follows a call to its last body frame, keeps `R` until then, and tells it the outcome.
///
/// A timeout that this program set is a failure, even if it is outside and only drops the call.
/// A hang-up, or a deadline that the caller chose, is not.
#[derive(Debug)]
pub struct Witness<R: Record> {
    record: R,
    phase: Phase,
    blame: Blame,
}

// Nothing in it is ever pinned.
impl<R: Record> Unpin for Witness<R> {}

impl<R: Record> Witness<R> {
    /// Watches a call that starts in the current context.
    #[inline]
    pub fn new(record: R) -> Self {
        Witness { record, phase: Phase::AwaitingHead, blame: Blame::start() }
    }

    #[inline]
    fn settle(&mut self, outcome: Outcome) {
        if std::mem::replace(&mut self.phase, Phase::Settled) != Phase::Settled {
            self.record.record(outcome);
        }
    }
}

impl<R: Record> Permit for Witness<R> {
    #[inline]
    fn polled(&mut self, turn: &Turn, pending: bool) {
        self.blame.polled(turn, pending);
    }

    #[cold]
    fn cancelled(&mut self, turn: &Turn) {
        let outcome = self.blame.cancelled(turn);
        self.settle(outcome);
    }
}

impl<R: Record> Follower for Witness<R> {
    #[inline]
    fn head(&mut self, _: Shape, verdict: impl Fn() -> Verdict) -> bool {
        match self.blame.judge(verdict()) {
            Outcome::Success => self.phase = Phase::Reading,
            outcome => self.settle(outcome),
        }
        true
    }

    #[inline]
    fn poll_idle(&mut self, _: &mut Context<'_>) -> Poll<Cut> {
        if self.phase == Phase::Reading {
            self.phase = Phase::Idle;
        }
        Poll::Pending
    }

    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        if self.phase == Phase::Idle {
            self.phase = Phase::Reading;
        }
        None
    }

    #[inline]
    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        self.settle(self.blame.judge(verdict()));
    }
}

/// A response that is dropped unread stands by its head, unless a timeout is dropping it.
impl<R: Record> Drop for Witness<R> {
    #[inline]
    fn drop(&mut self) {
        match self.phase {
            Phase::AwaitingHead | Phase::Settled => {}
            Phase::Idle if self.blame.is_body_cut() => {
                self.settle(Outcome::Failure(FailureKind::Timeout));
            }
            Phase::Idle | Phase::Reading => self.settle(Outcome::Success),
        }
    }
}
