use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::{Reads, Reuse};
use seawall_core::{BoxError, degraded};
use tower_service::Service;

use crate::passenger::{Follower, Passenger};
use crate::underway::{Boxed, Underway};
use crate::{Key, Value};

/// The future of a call to `S`.
pub(crate) type Answering<K, V, P, R, S, Req> = ResponseFuture<
    S,
    Req,
    <S as Service<Req>>::Future,
    K,
    V,
    P,
    R,
    <P as Reuse<<S as Service<Req>>::Response>>::Answer,
>;

pin_project! {
    #[project = Projected]
    enum State<S, Req, F, K, V, P, R, A> {
        Passing { #[pin] call: Dispatch<S, Req, F>, protocol: P },
        Answered { answer: Option<A> },
        Underway { #[pin] underway: Underway<S, Req, F, K, V, P, R, A> },
    }
}

pin_project! {
    /// The future of a [`CacheService`](crate::CacheService).
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Req, F, K, V, P, R, A> {
        #[pin]
        state: State<S, Req, F, K, V, P, R, A>,
    }
}

impl<S, Req, F, K, V, P, R, A> ResponseFuture<S, Req, F, K, V, P, R, A> {
    #[inline(always)]
    pub(crate) fn passing(protocol: P, start: impl FnOnce() -> Dispatch<S, Req, F>) -> Self {
        ResponseFuture { state: State::Passing { protocol, call: start() } }
    }

    #[inline(always)]
    fn underway(underway: Underway<S, Req, F, K, V, P, R, A>) -> Self {
        ResponseFuture { state: State::Underway { underway } }
    }

    #[inline(always)]
    pub(crate) fn leading(
        leader: Passenger<K, V, P, R>,
        start: impl FnOnce() -> Dispatch<S, Req, F>,
    ) -> Self {
        let mut degraded = None;
        let call = degraded::watch(&mut degraded, start);
        ResponseFuture::underway(Underway::Leading { call, leader: Some(leader), degraded })
    }

    #[inline(always)]
    pub(crate) fn following(follower: Follower<S, Req, K, V, P, R>) -> Self {
        ResponseFuture::underway(Underway::Following { follower: Some(follower) })
    }

    #[inline(always)]
    pub(crate) fn answered(answer: A) -> Self {
        ResponseFuture { state: State::Answered { answer: Some(answer) } }
    }

    #[inline(always)]
    pub(crate) fn boxed(future: Boxed<A>) -> Self {
        ResponseFuture::underway(Underway::Boxed { future })
    }
}

impl<S, Req, F, K, V, P, R, A> Future for ResponseFuture<S, Req, F, K, V, P, R, A>
where
    S: Service<Req, Response: Send, Error: Into<BoxError>, Future = F> + Clone + Send + 'static,
    Req: Send + 'static,
    F: Future<Output = Result<S::Response, S::Error>> + Send,
    K: Key,
    V: Value,
    P: Reuse<S::Response, Copy = V, Answer = A> + Send + Sync + 'static,
    R: Reads<Req, S::Response> + Send + Sync + 'static,
    A: Send,
{
    type Output = Result<A, BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match self.project().state.project() {
            Projected::Passing { call, protocol } => {
                Poll::Ready(Ok(protocol.pass(ready!(call.poll(cx))?)))
            }
            Projected::Answered { answer } => {
                Poll::Ready(Ok(answer.take().expect("polled after completion")))
            }
            Projected::Underway { underway } => Poll::Ready(Ok(ready!(underway.poll(cx))?)),
        }
    }
}
