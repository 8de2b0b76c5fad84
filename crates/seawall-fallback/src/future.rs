use std::future::Future;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::meter::Event;
use seawall_core::protocol::Substitute;
use seawall_core::shared::Shared;
use seawall_core::{BoxError, Outcome, Reason, Rejection, Verdict, find, report};
use tower_service::Service;

use crate::rescue::Rescue;
use crate::{Cause, State, Strategy};

/// A call that gave no good answer.
struct Failed<Res, Alt, F> {
    original: Result<Res, BoxError>,
    outcome: Outcome,
    rescue: Option<Rescue<F>>,
    writes: bool,
    last_resort: Option<Alt>,
    state: Shared<State>,
}

type Waiting<Res, Alt, F> = Option<Box<Failed<Res, Alt, F>>>;

pin_project! {
    /// The future of a [`FallbackService`](crate::FallbackService).
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Req, F, Res, T, Kept, Alt, Making, P> {
        #[pin]
        call: Dispatch<S, Req, F>,
        kept: Option<(Kept, Shared<State>)>,
        failed: Waiting<Res, Alt, Making>,
        protocol: P,
        strategy: PhantomData<fn() -> T>,
    }
}

impl<S, Req, F, Res, T, Kept, Alt, Making, P>
    ResponseFuture<S, Req, F, Res, T, Kept, Alt, Making, P>
{
    #[inline(always)]
    pub(crate) fn new(
        kept: Option<(Kept, Shared<State>)>,
        protocol: P,
        start: impl FnOnce() -> Dispatch<S, Req, F>,
    ) -> Self {
        ResponseFuture { kept, failed: None, protocol, strategy: PhantomData, call: start() }
    }
}

impl<S, Req, F, T, P> Future
    for ResponseFuture<S, Req, F, P::Either, T, T::Kept, T::Response, T::Future, P>
where
    S: Service<Req, Future = F, Error: Into<BoxError>>,
    F: Future<Output = Result<S::Response, S::Error>>,
    T: Strategy<Req, P>,
    P: Substitute<S::Response, T::Response>,
{
    type Output = Result<P::Either, BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let protocol = &*this.protocol;
        let failed = match this.failed.take() {
            Some(failed) => *failed,
            None => {
                let original = ready!(this.call.as_mut().poll(cx));
                if let Some((kept, state)) = this.kept.take()
                    && let (verdict, Some(reason)) = Reason::of(&original, protocol)
                    && state.settings.load().on.contains(&reason)
                    && !original.as_ref().is_ok_and(|response| protocol.is_stand_in(response))
                {
                    this.call.cancel();
                    begin::<Req, _, T, P>(original, (verdict, reason), kept, state, protocol)
                } else {
                    return Poll::Ready(original.map(|response| protocol.primary(response)));
                }
            }
        };
        poll_failed::<Req, S::Response, T, P>(failed, this.failed, protocol, cx)
    }
}

/// Answers a call that has `failed`. If that takes a wait, the call moves to its `place`.
#[inline(never)]
fn poll_failed<Req, Res, T: Strategy<Req, P>, P: Substitute<Res, T::Response>>(
    mut failed: Failed<P::Either, T::Response, T::Future>,
    place: &mut Waiting<P::Either, T::Response, T::Future>,
    protocol: &P,
    cx: &mut Context<'_>,
) -> Poll<Result<P::Either, BoxError>> {
    let mut made = None;
    if let Some(mut rescue) = failed.rescue.take() {
        let Poll::Ready(response) = rescue.poll(&failed.state, cx) else {
            failed.original = failed.original.map(|response| protocol.release(response));
            failed.rescue = Some(rescue);
            *place = Some(Box::new(failed));
            return Poll::Pending;
        };
        rescue.end();
        match response.map(|result| result.map_err(Into::into)) {
            Some(Ok(response)) if !T::is_failure(&response, protocol) => made = Some(response),
            failure => {
                failed.state.meter.count(Event::Failure);
                let error: Option<BoxError> = failure.and_then(Result::err);
                if failed.writes && error.is_none_or(|it| protocol.classify_error(&*it).sent) {
                    failed.original = failed.original.map_err(as_sent);
                }
            }
        }
    }
    let Some(response) = made.or(failed.last_resort) else {
        return Poll::Ready(failed.original);
    };
    failed.state.meter.count(Event::FellBack);
    report::note_fallback(failed.original.as_ref().err(), failed.outcome);
    Poll::Ready(Ok(protocol.substitute(response)))
}

#[cold]
fn begin<Req, Res, T: Strategy<Req, P>, P: Substitute<Res, T::Response>>(
    original: Result<Res, BoxError>,
    (verdict, reason): (Verdict, Reason),
    kept: T::Kept,
    state: Shared<State>,
    protocol: &P,
) -> Failed<P::Either, T::Response, T::Future> {
    let (error, rejection) = match &original {
        Ok(response) => (None, protocol.rejection(response)),
        Err(error) => (Some(&**error), find(&**error)),
    };
    let cause = Cause { reason, verdict, error, rejection };
    let (last_resort, writes) = (T::last_resort(&kept, cause), T::writes(&kept));
    let rescue = Rescue::start(&state, T::WAITS, || T::start(kept, cause, protocol));
    let original = original.map(|response| protocol.primary(response));
    Failed { original, outcome: verdict.outcome, rescue, writes, last_resort, state }
}

/// `error` must no longer say that nothing was sent, or the next link would send the write again.
fn as_sent(error: BoxError) -> BoxError {
    match find::<Rejection>(&*error) {
        Some(rejection) => rejection.clone().with_sent(true).into(),
        None => format!("{error}; the request then went to a backup, which failed too").into(),
    }
}
