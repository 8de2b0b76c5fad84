//! Times a call's first attempt, and sends its hedge.

use std::task::{Context, Poll};

use seawall_core::dispatch::Dispatch;
use seawall_core::meter::Event;
use seawall_core::protocol::Replay;
use seawall_core::time::{Tick, Timer};
use seawall_core::turn::Turn;
use seawall_core::{BoxError, Outcome, Verdict, report};
use tower_service::Service;

use crate::Hedge;
use crate::race::{Answer, Race, is_refusal, wins};

/// All that a call has beside its first attempt.
pub(crate) struct Watch<S, Req, F, P, Kept> {
    timer: Timer,
    /// Zero until a call that could be hedged waits for the dependency.
    began: Tick,
    due: Tick,
    /// What a hedge needs, until it is due.
    spare: Option<(S, Kept)>,
    /// It is boxed, as most calls have none.
    pub(crate) race: Option<Box<Race<S, Req, F>>>,
    hedge: Hedge,
    protocol: P,
}

impl<S, Req, F, P, Kept> Watch<S, Req, F, P, Kept> {
    #[inline(always)]
    pub(crate) fn new(hedge: Hedge, protocol: P, spare: Option<(S, Kept)>) -> Self {
        let (timer, began, due) = (Timer::default(), Tick::ZERO, Tick::NEVER);
        Watch { timer, began, due, spare, race: None, hedge, protocol }
    }
}

impl<S, Req, F, P> Watch<S, Req, F, P, P::Kept>
where
    S: Service<Req, Future = F, Error: Into<BoxError>> + Clone,
    F: Future<Output = Result<S::Response, S::Error>>,
    P: Replay<Req, S::Response>,
{
    /// Reads an attempt's result, and learns from it.
    #[inline(always)]
    fn judge(&self, result: &Answer<S::Response>) -> Verdict {
        let verdict = self.protocol.classify_result(result);
        match verdict.outcome {
            // A 4xx is often quick, and would shorten the delay for the calls that do work.
            Outcome::Success if verdict.caller_error => self.hedge.0.succeeded(Tick::ZERO),
            Outcome::Success => self.hedge.0.succeeded(self.began),
            _ => self.hedge.0.failed(&verdict),
        }
        verdict
    }

    /// The first attempt has ended. Gives its result back, unless a hedge may yet do better.
    #[inline(always)]
    pub(crate) fn after_first(
        &mut self,
        result: Answer<S::Response>,
    ) -> Option<Answer<S::Response>> {
        let verdict = self.judge(&result);
        match &mut self.race {
            None => Some(result),
            Some(race) => race.after_first(result, verdict),
        }
    }

    /// Is ready when the first attempt, which is pending, is due a hedge.
    #[inline(always)]
    pub(crate) fn poll_due(&mut self, turn: &Turn, cx: &mut Context<'_>) -> Poll<()> {
        // Time in our own queue is not the dependency's, and a hedge would only join the queue.
        if self.spare.is_none() || turn.queued() {
            return Poll::Pending;
        }
        if self.began == Tick::ZERO {
            self.began = turn.time();
            self.due = self.hedge.0.delay().map_or(Tick::NEVER, |delay| self.began + delay);
        }
        self.timer.poll_at(self.due, cx)
    }

    #[cold]
    pub(crate) fn launch(&mut self) {
        let Some((mut service, mut kept)) = self.spare.take() else { return };
        if !self.protocol.can_overlap(&kept) {
            // Its time is the upload's, and says nothing of the dependency.
            self.began = Tick::ZERO;
        } else if self.hedge.0.allow()
            && let Some(request) = self.protocol.again(&mut kept, 1)
        {
            self.race = Some(Race::new(Dispatch::start(&mut service, request)));
        }
    }

    /// Gives the call's result, if the hedge has decided it.
    #[cold]
    pub(crate) fn poll_hedge(
        &mut self,
        is_new: bool,
        cx: &mut Context<'_>,
    ) -> Option<Answer<S::Response>> {
        let hedge = self.race.as_mut()?.hedge.as_mut()?;
        let turn = Turn::begin();
        let ended = match hedge.as_mut().poll(cx) {
            Poll::Ready(result) => Some((self.judge(&result), result)),
            Poll::Pending => None,
        };
        let meter = &self.hedge.0.meter;
        if is_new {
            // A hedge is not worth a place in a queue that first attempts are waiting in.
            let is_waiting = turn.queued() || turn.unready();
            if ended.as_ref().map_or(is_waiting, |(verdict, _)| is_refusal(verdict)) {
                meter.count(Event::Ignored);
                self.race = None;
                return None;
            }
            meter.count(Event::Hedged);
            report::note(|report| report.attempts += 1);
        }
        let (verdict, result) = ended?;
        if wins(&verdict) {
            meter.count(Event::HedgeWon);
        }
        self.race.as_mut()?.after_hedge(result, verdict)
    }
}
