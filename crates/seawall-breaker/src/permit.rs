//! Watches one call, and tells the circuit what came of it.

use std::task::{Context, Poll};
use std::time::Duration;

use seawall_core::admit::{Blame, Permit};
use seawall_core::context;
use seawall_core::protocol::{Cut, Follower, Shape};
use seawall_core::time::Tick;
use seawall_core::turn::Turn;
use seawall_core::{FailureKind, Outcome, Verdict};

use crate::Breaker;
use crate::machine::Pass;

/// A call that its caller gave up counts as a hang only if it ran this long,
const SHORTEST_HANG: Duration = Duration::from_secs(1);
/// and this many times longer than usual.
const HANG_FACTOR: u32 = 4;

/// A whole word, as padding beside a small tag makes every move of the permit stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
enum Phase {
    AwaitingHead,
    /// A good head has come, and is yet to be recorded.
    Headed,
    /// A good head has come, and counts as a success unless the body fails.
    Counted,
    Settled,
}

/// One call through a [`Breaker`]. A trial's place is given back on drop.
#[derive(Debug)]
pub struct BreakerPermit {
    breaker: Breaker,
    pass: Pass,
    phase: Phase,
    blame: Blame,
    /// When a good head came. Zero until then.
    head: Tick,
    /// Not zero while the body's reader waits for the dependency. A word, for the same reason.
    idle: u64,
}

impl BreakerPermit {
    #[inline]
    pub(crate) fn new(breaker: Breaker, pass: Pass) -> BreakerPermit {
        // Otherwise the first wait starts the clock, which would miss work that blocks.
        let began = if breaker.0.slow_call.get().is_some() { Tick::now() } else { Tick::ZERO };
        let (phase, blame) = (Phase::AwaitingHead, Blame::start_at(began));
        BreakerPermit { breaker, pass, phase, idle: 0, blame, head: Tick::ZERO }
    }

    #[inline]
    fn has_head(&self) -> bool {
        self.head != Tick::ZERO
    }

    #[inline]
    fn ran_for(&self, now: Tick) -> Duration {
        let began = self.blame.began();
        if began == Tick::ZERO { Duration::ZERO } else { now.since(began) }
    }

    #[inline]
    fn settle(&mut self, outcome: Outcome, now: Tick) {
        let circuit = &self.breaker.0;
        let latency = self.ran_for(if self.has_head() { self.head } else { now });
        let is_counted = match (std::mem::replace(&mut self.phase, Phase::Settled), outcome) {
            (Phase::Settled, _) => return,
            (Phase::AwaitingHead, Outcome::Success) => circuit.note_good(self.pass, latency, now),
            (Phase::Counted, Outcome::Success | Outcome::Ignored) => true,
            (Phase::Counted, _) => {
                circuit.successes.retract();
                false
            }
            _ => false,
        };
        circuit.meter.count(outcome.into());
        if !is_counted {
            circuit.record(self.pass, outcome, latency, now);
        }
    }

    #[inline]
    fn judge(&self, verdict: Verdict, now: Tick) -> Outcome {
        if !verdict.timed_out {
            verdict.outcome
        } else if let Some(blames_before) = self.blame.echo(now) {
            self.cut_short(blames_before, now)
        } else if verdict.outcome == Outcome::Ignored {
            self.cut_short(Tick::ZERO, now)
        } else {
            verdict.outcome
        }
    }

    /// A caller can make any call end early, so that alone must never open the breaker.
    #[cold]
    fn cut_short(&self, blames_before: Tick, now: Tick) -> Outcome {
        let ran_for = self.ran_for(now);
        let hung = || {
            let (latest_success, usual) = self.breaker.0.successes.latest();
            latest_success <= self.blame.began() && ran_for >= usual.saturating_mul(HANG_FACTOR)
        };
        if !self.has_head() && ran_for >= SHORTEST_HANG && hung() {
            return Outcome::Failure(FailureKind::Timeout);
        }
        self.blame.cut_short(blames_before)
    }

    /// A response that is dropped unread stands by its head, unless a timeout is dropping it.
    fn abandon(&mut self) {
        if !self.has_head() {
            self.settle(Outcome::Ignored, Tick::now());
        } else if self.idle != 0 && self.head < context::cut_blames_before() {
            self.settle(Outcome::Failure(FailureKind::Timeout), Tick::now());
        } else {
            self.settle(Outcome::Success, self.head);
        }
    }
}

impl Permit for BreakerPermit {
    #[inline]
    fn polled(&mut self, turn: &Turn, pending: bool) {
        self.blame.polled(turn, pending);
    }

    #[cold]
    fn cancelled(&mut self, turn: &Turn) {
        self.polled(turn, false);
        let now = Tick::now();
        self.settle(self.cut_short(context::cut_blames_before(), now), now);
    }
}

impl Follower for BreakerPermit {
    fn head(&mut self, shape: Shape, verdict: impl Fn() -> Verdict) -> bool {
        let now = Tick::now();
        let outcome = self.judge(verdict(), now);
        let is_trial = self.pass.trial != 0;
        if outcome != Outcome::Success || (is_trial && shape == Shape::OpenEnded) {
            self.settle(outcome, now);
            return false;
        }
        self.head = now;
        let is_counted = self.breaker.0.note_good(self.pass, self.ran_for(now), now);
        self.phase = if is_counted { Phase::Counted } else { Phase::Headed };
        true
    }

    #[inline]
    fn poll_idle(&mut self, _: &mut Context<'_>) -> Poll<Cut> {
        self.idle = 1;
        Poll::Pending
    }

    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        self.idle = 0;
        None
    }

    #[inline]
    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        let verdict = verdict();
        let needs_no_clock = self.phase == Phase::Counted && verdict.outcome == Outcome::Success;
        let now = if needs_no_clock { self.head } else { Tick::now() };
        self.settle(self.judge(verdict, now), now);
    }
}

impl Drop for BreakerPermit {
    #[inline]
    fn drop(&mut self) {
        if self.phase != Phase::Settled {
            self.abandon();
        }
    }
}
