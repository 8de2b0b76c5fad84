use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::meter::Event;
use seawall_core::protocol::Replay;
use seawall_core::time::{Tick, Timer};
use seawall_core::turn::{self, Turn};
use seawall_core::{BoxError, Outcome, Rejection, Verdict, report};
use tower_service::Service;

use crate::RetryLayer;
use crate::state::Tries;

/// How long a response head is held back to see whether its body begins with a failure.
const LONGEST_LOOK_AHEAD: Duration = Duration::from_millis(100);

/// A wait between attempts' futures. It is boxed, as most calls have none.
struct Pause<Req, Res> {
    until: Tick,
    timer: Timer,
    holding: Holding<Req, Res>,
}

enum Holding<Req, Res> {
    /// Looking ahead in a response. An answer that a hedge got may have asked for a wait.
    Response(Res, Option<Tick>),
    /// Backing off.
    Request(Req),
}

impl<Req, Res> Pause<Req, Res> {
    fn until(until: Tick, holding: Holding<Req, Res>) -> Option<Box<Self>> {
        Some(Box::new(Pause { until, timer: Timer::default(), holding }))
    }
}

pin_project! {
    /// The future of a [`RetryService`](crate::RetryService).
    #[must_use = "futures do nothing unless polled"]
    #[project = Projected]
    pub struct ResponseFuture<S, Req, F, P, Kept, Res> {
        #[pin]
        call: Dispatch<S, Req, F>,
        // What another attempt needs.
        service: Option<S>,
        kept: Option<Kept>,
        pause: Option<Box<Pause<Req, Res>>>,
        tries: Tries,
        layer: RetryLayer<P>,
    }
}

impl<S, Req, F, P, Kept, Res> ResponseFuture<S, Req, F, P, Kept, Res> {
    #[inline(always)]
    pub(crate) fn new(
        kept: Option<Kept>,
        tries: Tries,
        layer: RetryLayer<P>,
        start: impl FnOnce() -> (Dispatch<S, Req, F>, Option<S>),
    ) -> Self {
        let (call, service) = start();
        ResponseFuture { service, kept, pause: None, tries, layer, call }
    }
}

/// What comes of an attempt: its result for the caller, or `None` if the call goes on.
type Step<Res> = Option<Result<Res, BoxError>>;

impl<S, Req, F, P> Projected<'_, S, Req, F, P, P::Kept, P::Peeked>
where
    S: Service<Req, Future = F, Error: Into<BoxError>> + Clone,
    F: Future<Output = Result<S::Response, S::Error>>,
    P: Replay<Req, S::Response>,
{
    #[inline(always)]
    fn poll_attempt(&mut self, cx: &mut Context<'_>) -> Poll<Step<P::Peeked>> {
        let turn = Turn::begin();
        let Poll::Ready(result) = self.call.as_mut().poll(cx) else {
            if self.tries.began == Tick::ZERO && self.kept.is_some() {
                self.tries.began = turn.time();
            }
            if self.tries.sent {
                turn::note_sent_before();
            }
            return Poll::Pending;
        };
        let RetryLayer { retry, protocol } = &*self.layer;
        let response = match result {
            Ok(response) => response,
            Err(error) => {
                let verdict = protocol.classify_error(&*error);
                return Poll::Ready(self.after_failure(Err(error), verdict, &turn));
            }
        };
        let may_retry = self.tries.idempotent && self.tries.made < retry.0.attempts();
        let mut response = protocol.peekable(response, may_retry);
        Poll::Ready(match protocol.poll_verdict(&mut response, cx) {
            Poll::Ready(verdict) => self.after_response(response, verdict, &turn),
            Poll::Pending => {
                let now = Tick::now();
                let held = Holding::Response(response, turn.retry_after().map(|wait| now + wait));
                *self.pause = Pause::until(now + LONGEST_LOOK_AHEAD, held);
                None
            }
        })
    }

    #[cold]
    fn poll_pause(&mut self, cx: &mut Context<'_>) -> Poll<Step<P::Peeked>> {
        let Some(pause) = self.pause else { return Poll::Ready(None) };
        let mut verdict = Poll::Pending;
        if let Holding::Response(response, _) = &mut pause.holding {
            verdict = self.layer.protocol.poll_verdict(response, cx);
        }
        let verdict =
            ready!(pause.timer.limit(verdict, pause.until, cx)).unwrap_or(Verdict::success());
        match (self.pause.take().map(|pause| pause.holding), &mut *self.service) {
            (Some(Holding::Response(response, not_before)), _) => {
                let turn = Turn::begin();
                not_before.into_iter().for_each(turn::note_not_before);
                return Poll::Ready(self.after_response(response, verdict, &turn));
            }
            (Some(Holding::Request(request)), Some(service)) => {
                self.layer.retry.0.meter.count(Event::Retried);
                report::note(|report| report.attempts += 1);
                // A clone, as this instance may be the one that failed to become ready.
                self.call.set(Dispatch::start(&mut service.clone(), request));
            }
            _ => {}
        }
        Poll::Ready(None)
    }

    #[inline(always)]
    fn after_response(
        &mut self,
        response: P::Peeked,
        verdict: Verdict,
        turn: &Turn,
    ) -> Step<P::Peeked> {
        if verdict.outcome == Outcome::Success && !verdict.transient {
            self.layer.retry.0.meter.count(Event::Success);
            return Some(Ok(response));
        }
        self.after_failure(Ok(response), verdict, turn)
    }

    #[cold]
    fn after_failure(
        &mut self,
        mut result: Result<P::Peeked, BoxError>,
        verdict: Verdict,
        turn: &Turn,
    ) -> Step<P::Peeked> {
        let verdict = verdict.after(verdict.retry_after.max(turn.retry_after()));
        // The finished future may still hold the request's body.
        self.call.as_mut().cancel();
        if verdict.outcome == Outcome::Ignored && !verdict.sent {
            report::note(|report| report.attempts = report.attempts.saturating_sub(1));
        }
        if let Some(rejection) = result.as_mut().err().and_then(|it| it.downcast_mut::<Rejection>())
        {
            *rejection = rejection.clone().with_sent(rejection.was_sent() || self.tries.sent);
        }
        let Some((at, request)) = self.prepare_retry(&verdict) else { return Some(result) };
        report::note_hidden(result.as_ref().err(), verdict.outcome);
        self.tries.made += 1;
        self.tries.sent |= verdict.sent;
        *self.pause = Pause::until(at, Holding::Request(request));
        None
    }

    fn prepare_retry(&mut self, verdict: &Verdict) -> Option<(Tick, Req)> {
        let RetryLayer { retry, protocol } = &*self.layer;
        let kept = self.kept.as_mut()?;
        let now = Tick::now();
        if self.tries.began == Tick::ZERO {
            self.tries.began = now;
        }
        let at = retry.0.next_try(self.tries, verdict, now)?;
        // The budget comes first, because replaying a body takes it from the earlier attempt.
        (protocol.can_replay(kept) && retry.0.pay(now)).then_some(())?;
        Some((at, protocol.again(kept, self.tries.made)?))
    }
}

impl<S, Req, F, P> Future for ResponseFuture<S, Req, F, P, P::Kept, P::Peeked>
where
    S: Service<Req, Future = F, Error: Into<BoxError>> + Clone,
    F: Future<Output = Result<S::Response, S::Error>>,
    P: Replay<Req, S::Response>,
{
    type Output = Result<P::Peeked, BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        loop {
            let step =
                if this.pause.is_some() { this.poll_pause(cx) } else { this.poll_attempt(cx) };
            if let Some(result) = ready!(step) {
                return Poll::Ready(result);
            }
        }
    }
}
