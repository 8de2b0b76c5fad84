//! Which of two attempts' results a call ends with.

use std::pin::Pin;

use seawall_core::dispatch::Dispatch;
use seawall_core::time::Tick;
use seawall_core::{BoxError, Outcome, Verdict, report, turn};

pub(crate) type Answer<Res> = Result<Res, BoxError>;

/// A 4xx does not, as it may be the answer to being a duplicate, such as 409.
pub(crate) fn wins(verdict: &Verdict) -> bool {
    verdict.outcome == Outcome::Success && !verdict.caller_error
}

pub(crate) fn is_refusal(verdict: &Verdict) -> bool {
    verdict.outcome == Outcome::Ignored && !verdict.sent
}

/// All that a call needs only once it has a hedge.
pub(crate) struct Race<S, Req, F> {
    /// Until it has ended.
    pub(crate) hedge: Option<Pin<Box<Dispatch<S, Req, F>>>>,
    /// Whether the first attempt has failed, and left the call to the hedge.
    pub(crate) first_is_over: bool,
    first_error: Option<BoxError>,
    /// The end of the wait that the answer to the hedge asked for.
    not_before: Option<Tick>,
}

impl<S, Req, F> Race<S, Req, F> {
    pub(crate) fn new(hedge: Dispatch<S, Req, F>) -> Box<Self> {
        let hedge = Some(Box::pin(hedge));
        Box::new(Race { hedge, first_is_over: false, first_error: None, not_before: None })
    }

    /// The first attempt has ended. Gives its result back, unless the hedge may yet do better.
    #[cold]
    pub(crate) fn after_first<Res>(
        &mut self,
        result: Answer<Res>,
        verdict: Verdict,
    ) -> Option<Answer<Res>> {
        // A request to wait must reach the retry stage.
        if wins(&verdict)
            || verdict.retry_after.is_some()
            || !self.hedge.as_ref().is_some_and(|it| it.is_sent())
        {
            self.hedge = None;
            self.not_before.into_iter().for_each(turn::note_not_before);
            return Some(result);
        }
        report::note_hidden(result.as_ref().err(), verdict.outcome);
        // A failed response is dropped here, as it may hold permits.
        (self.first_is_over, self.first_error) = (true, result.err());
        None
    }

    /// The hedge has ended. Gives the call's result, if that decides it.
    pub(crate) fn after_hedge<Res>(
        &mut self,
        result: Answer<Res>,
        verdict: Verdict,
    ) -> Option<Answer<Res>> {
        self.hedge = None;
        if wins(&verdict) {
            return Some(result);
        }
        // The answer itself cannot be kept, as it may hold permits.
        let wait = verdict.retry_after.filter(|_| !is_refusal(&verdict));
        self.not_before = wait.map(|wait| Tick::now() + wait);
        let first_error = self.first_error.take().filter(|_| is_refusal(&verdict));
        self.first_is_over.then(|| first_error.map_or(result, Err))
    }
}
