use crate::context::{self, CallContext, Expiry};
use crate::time::Tick;
use crate::turn::Turn;
use crate::{FailureKind, Outcome, Verdict};

/// Tells a call that one of this program's timeouts cut off, which is a failure, from one that its
/// caller gave too little time. Otherwise any impatient caller could bring about failures.
#[derive(Debug)]
pub struct Blame {
    /// Since when the dependency has had the call. Zero while it does not, or did not need to wait.
    began: Tick,
    expiry: Expiry,
}

impl Blame {
    /// For a call that starts in the current context.
    #[inline]
    pub fn start() -> Blame {
        Blame { began: Tick::ZERO, expiry: CallContext::current().expiry }
    }

    /// See [`Permit::polled`](super::Permit::polled).
    #[inline(always)]
    pub fn polled(&mut self, turn: &Turn, pending: bool) {
        self.began = turn.dependency_since(self.began, pending);
    }

    /// The outcome of a call that ended with `verdict`.
    #[inline]
    pub fn judge(&self, verdict: Verdict) -> Outcome {
        if verdict.timed_out && self.expiry.explains_timeout(Tick::now()) {
            return self.cut_short(self.expiry.blames_before);
        }
        verdict.outcome
    }

    /// The outcome of a call that is being dropped before its response.
    #[cold]
    pub fn cancelled(&mut self, turn: &Turn) -> Outcome {
        self.polled(turn, false);
        self.cut_short(context::cut_blames_before())
    }

    /// Whether a timeout that blames the call is dropping its body.
    pub(super) fn is_body_cut(&self) -> bool {
        self.began < context::cut_blames_before()
    }

    fn cut_short(&self, blames_before: Tick) -> Outcome {
        let had_its_chance = self.began != Tick::ZERO && self.began < blames_before;
        if had_its_chance { Outcome::Failure(FailureKind::Timeout) } else { Outcome::Ignored }
    }
}
