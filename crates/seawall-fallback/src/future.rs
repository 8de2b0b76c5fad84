use std::future::Future;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::meter::Event;
use seawall_core::protocol::Substitute;
use seawall_core::shared::Shared;
use seawall_core::{BoxError, Outcome, report};
use tower_service::Service;

use crate::{Cause, State, Strategy};

/// A fallback in the making, and what the caller gets if it fails.
struct Rescue<Res, Alt> {
    future: Pin<Box<Alt>>,
    original: Result<Res, BoxError>,
    outcome: Outcome,
    state: Shared<State>,
}

pin_project! {
    /// The future of a [`FallbackService`](crate::FallbackService).
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Req, F, Res, T, Kept, Alt, P> {
        #[pin]
        call: Dispatch<S, Req, F>,
        kept: Option<(Kept, Shared<State>)>,
        rescue: Option<Box<Rescue<Res, Alt>>>,
        protocol: P,
        strategy: PhantomData<fn() -> T>,
    }
}

impl<S, Req, F, Res, T, Kept, Alt, P> ResponseFuture<S, Req, F, Res, T, Kept, Alt, P> {
    #[inline(always)]
    pub(crate) fn new(
        kept: Option<(Kept, Shared<State>)>,
        protocol: P,
        start: impl FnOnce() -> Dispatch<S, Req, F>,
    ) -> Self {
        ResponseFuture { kept, rescue: None, protocol, strategy: PhantomData, call: start() }
    }
}

impl<S, Req, F, T, P> Future for ResponseFuture<S, Req, F, P::Either, T, T::Kept, T::Future, P>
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
        let pass_on = |result: Result<_, _>| Poll::Ready(result.map(|it| protocol.primary(it)));
        let mut rescue = match this.rescue.take() {
            Some(rescue) => rescue,
            None => {
                let original = ready!(this.call.as_mut().poll(cx));
                let Some((kept, state)) = this.kept.take() else { return pass_on(original) };
                let verdict = match &original {
                    Ok(response) => protocol.classify(response),
                    Err(error) => protocol.classify_error(&**error),
                };
                let (outcome, error) = (verdict.outcome, original.as_ref().err().map(|it| &**it));
                if !(outcome.is_fault() || (outcome == Outcome::Ignored && error.is_some())) {
                    return pass_on(original);
                }
                this.call.cancel();
                let Some(future) = T::start(kept, Cause { verdict, error }, protocol) else {
                    return pass_on(original);
                };
                let original = original.map(|response| protocol.primary(response));
                Box::new(Rescue { future: Box::pin(future), original, outcome, state })
            }
        };
        match rescue.future.as_mut().poll(cx) {
            Poll::Pending => {
                rescue.original = rescue.original.map(|response| protocol.release(response));
                *this.rescue = Some(rescue);
                Poll::Pending
            }
            Poll::Ready(Ok(response)) if !T::is_failure(&response, protocol) => {
                rescue.state.meter.count(Event::FellBack);
                report::note_fallback(rescue.original.as_ref().err(), rescue.outcome);
                Poll::Ready(Ok(protocol.substitute(response)))
            }
            Poll::Ready(_) => {
                rescue.state.meter.count(Event::Failure);
                Poll::Ready(rescue.original)
            }
        }
    }
}
