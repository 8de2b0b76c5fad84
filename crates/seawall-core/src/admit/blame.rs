use crate::context::{self, CallContext, Expiry};
use crate::time::Tick;
use crate::turn::Turn;
use crate::{FailureKind, Outcome, Verdict};

/// Tells a call that one of this program's timeouts cut off, which is a failure, from one that its
/// caller gave too little time. Otherwise any impatient caller could bring about failures.
#[derive(Debug)]
pub struct Blame {
    began: Tick,
    expiry: Expiry,
}

impl Blame {
    /// For a call that starts in the current context.
    #[inline]
    pub fn start() -> Blame {
        Blame { began: Tick::ZERO, expiry: CallContext::current().expiry }
    }

    /// For one that is timed from `now`, and not from its first wait.
    #[inline]
    pub fn start_at(now: Tick) -> Blame {
        Blame { began: now, ..Blame::start() }
    }

    /// Since when the dependency has had the call. Zero while it does not, or did not need to wait.
    #[inline]
    pub fn began(&self) -> Tick {
        self.began
    }

    /// If a timeout at `now` is only the echo of the call's deadline, whom that deadline blames.
    #[inline]
    pub fn echo(&self, now: Tick) -> Option<Tick> {
        self.expiry.explains_timeout(now).then_some(self.expiry.blames_before)
    }

    /// See [`Permit::polled`](super::Permit::polled).
    #[inline(always)]
    pub fn polled(&mut self, turn: &Turn, pending: bool) {
        self.began = turn.dependency_since(self.began, pending);
    }

    /// The outcome of a call that ended with `verdict`.
    #[inline]
    pub fn judge(&self, verdict: Verdict) -> Outcome {
        let echo = verdict.timed_out.then(|| self.echo(Tick::now())).flatten();
        echo.map_or(verdict.outcome, |blames_before| self.cut_short(blames_before))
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

    /// The outcome of a call that a limit cut short, which blames work that began before then.
    pub fn cut_short(&self, blames_before: Tick) -> Outcome {
        let had_its_chance = self.began != Tick::ZERO && self.began < blames_before;
        if had_its_chance { Outcome::Failure(FailureKind::Timeout) } else { Outcome::Ignored }
    }
}
