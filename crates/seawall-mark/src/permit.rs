//! Follows one call, to learn what it says about its key.

use seawall_core::admit::Permit;
use seawall_core::key::KeyText;
use seawall_core::protocol::{Follower, Shape};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::turn::Turn;
use seawall_core::{FailureKind, Outcome, Rejection, Verdict, context};

use crate::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Calling,
    /// A permit that is dropped in this phase saw a panic, whoever has caught it since.
    Polling,
    Waiting,
    /// The head of a good response has come.
    Headed,
    Settled,
}

/// What a call that [`Marks`](crate::Marks) let in holds.
#[derive(Debug)]
pub struct MarkPermit {
    state: Shared<State>,
    key: Option<KeyText>,
    began_after: u64,
    began: Tick,
    phase: Phase,
}

impl MarkPermit {
    #[inline(always)]
    pub(crate) fn take(state: &Shared<State>, key: Option<KeyText>) -> Result<Self, Rejection> {
        let known = key.as_ref().and_then(|key| state.known(key.as_bytes()));
        if let Some(rejection) = known.and_then(|id| state.refusal(id)) {
            return Err(rejection);
        }
        let began_after = state.failures.load(std::sync::atomic::Ordering::Relaxed);
        let (began, phase) = (Tick::ZERO, Phase::Calling);
        Ok(MarkPermit { state: state.clone(), key, began_after, began, phase })
    }

    #[inline]
    fn key(&self) -> Option<&[u8]> {
        self.key.as_ref().map(KeyText::as_bytes)
    }

    #[inline]
    fn settle(&mut self, verdict: Verdict) {
        self.phase = Phase::Settled;
        match verdict.outcome {
            // A 4xx may come from a front that works while all behind it is down.
            _ if verdict.caller_error && verdict.sent => self.state.answered(self.key()),
            Outcome::Ignored => {}
            Outcome::Success => self.state.succeeded(self.key(), self.began_after),
            Outcome::Overload => self.state.failed(None, ""),
            Outcome::Failure(_) if !verdict.sent => self.state.failed(None, ""),
            Outcome::Failure(FailureKind::Timeout) => {
                self.state.failed(self.key(), "it keeps timing out");
            }
            Outcome::Failure(_) => self.state.failed(self.key(), "it keeps failing"),
        }
    }
}

impl Permit for MarkPermit {
    #[inline(always)]
    fn polling(&mut self) {
        self.phase = Phase::Polling;
    }

    #[inline(always)]
    fn polled(&mut self, turn: &Turn, pending: bool) {
        self.phase = Phase::Waiting;
        if pending && turn.queued() {
            self.began = Tick::ZERO;
        } else if self.began != Tick::ZERO {
            self.began = self.began.max(turn.upload());
        } else if pending {
            self.began = turn.time();
        }
    }

    #[cold]
    fn cancelled(&mut self, turn: &Turn) {
        if self.phase == Phase::Polling {
            return;
        }
        self.polled(turn, false);
        // Only our own timeout counts, or an impatient caller could get any key marked.
        if self.began != Tick::ZERO && self.began < context::cut_blames_before() {
            self.settle(Verdict::failure(FailureKind::Timeout));
        }
    }
}

impl Follower for MarkPermit {
    #[inline]
    fn head(&mut self, _: Shape, verdict: impl Fn() -> Verdict) -> bool {
        let verdict = verdict();
        if verdict.outcome != Outcome::Success || verdict.caller_error {
            self.settle(verdict);
        } else {
            self.phase = Phase::Headed;
        }
        self.phase == Phase::Headed
    }

    #[inline]
    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        self.settle(verdict());
    }
}

impl Drop for MarkPermit {
    #[inline]
    fn drop(&mut self) {
        match self.phase {
            Phase::Settled | Phase::Waiting => {}
            Phase::Calling if !std::thread::panicking() => {}
            Phase::Calling | Phase::Polling => self.state.failed(self.key(), "it keeps panicking"),
            // A response that is dropped unread stands by its head, unless our timeout drops it.
            Phase::Headed if context::cut_blames_before() == Tick::ZERO => {
                self.settle(Verdict::success());
            }
            Phase::Headed => {}
        }
    }
}
