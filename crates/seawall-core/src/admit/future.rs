use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use tower_service::Service;

use super::{NoWait, Permit, Wait};
use crate::dispatch::Dispatch;
use crate::protocol::Protocol;
use crate::turn::{self, Turn};
use crate::{BoxError, Rejection};

/// What a call that has to wait holds, until it becomes the future `F` with a permit `G`.
pub trait Hold<F, G> {
    /// Once the call is admitted, stores its permit and starts it.
    fn poll_start(
        &mut self,
        permit: &mut Option<G>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<F, Rejection>>;

    /// See [`Wait::is_queue`].
    fn is_queue(&self) -> bool {
        true
    }
}

/// A request in a policy's queue, and the service that it is for.
#[derive(Debug)]
pub struct Queued<W, S, Req> {
    pub(super) wait: W,
    pub(super) call: Option<(S, Req)>,
}

impl<W, S, Req> Hold<Dispatch<S, Req, S::Future>, W::Permit> for Queued<W, S, Req>
where
    W: Wait<Req>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    fn poll_start(
        &mut self,
        permit: &mut Option<W::Permit>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Dispatch<S, Req, S::Future>, Rejection>> {
        if let Some((_, request)) = &self.call {
            *permit = ready!(self.wait.poll_wait(request, cx))?;
        }
        let (mut service, request) = self.call.take().expect("polled after completion");
        Poll::Ready(Ok(Dispatch::start(&mut service, request)))
    }

    fn is_queue(&self) -> bool {
        self.wait.is_queue()
    }
}

impl<F, G> Hold<F, G> for NoWait<G> {
    fn poll_start(&mut self, _: &mut Option<G>, _: &mut Context<'_>) -> Poll<Result<F, Rejection>> {
        match self.0 {}
    }
}

pin_project! {
    /// Waits to be admitted if it must, then runs the call `F` while it holds the permit `G`.
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<F, G, W, P>
    where
        G: Permit,
    {
        #[pin]
        call: Option<F>,
        permit: Option<G>,
        wait: Option<Box<W>>,
        protocol: P,
    }

    impl<F, G, W, P> PinnedDrop for ResponseFuture<F, G, W, P>
    where
        G: Permit,
    {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if let Some(permit) = this.permit {
                let turn = Turn::begin();
                this.call.set(None);
                permit.cancelled(&turn);
            }
        }
    }
}

impl<F, G: Permit, W, P> ResponseFuture<F, G, W, P> {
    /// A call that goes ahead at once.
    #[inline(always)]
    pub fn new(permit: Option<G>, protocol: P, start: impl FnOnce() -> F) -> Self {
        ResponseFuture { permit, wait: None, protocol, call: Some(start()) }
    }

    /// A call that has to wait first.
    #[cold]
    pub fn held(wait: W, protocol: P) -> Self {
        ResponseFuture { permit: None, wait: Some(Box::new(wait)), protocol, call: None }
    }
}

impl<F, G, W, P, Res, E> Future for ResponseFuture<F, G, W, P>
where
    F: Future<Output = Result<Res, E>>,
    E: Into<BoxError>,
    G: Permit,
    W: Hold<F, G>,
    P: Protocol<Res>,
{
    type Output = Result<P::Followed<G>, BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let Some(wait) = this.wait {
            let Poll::Ready(started) = wait.poll_start(this.permit, cx) else {
                if wait.is_queue() {
                    turn::note_queued();
                }
                return Poll::Pending;
            };
            *this.wait = None;
            this.call.set(Some(started?));
        }
        if let Some(permit) = this.permit {
            permit.polling();
        }
        let turn = Turn::begin();
        let poll = this.call.as_pin_mut().expect("polled after completion").poll(cx);
        if let Some(permit) = this.permit {
            permit.polled(&turn, poll.is_pending());
        }
        Poll::Ready(match ready!(poll) {
            Ok(response) => Ok(this.protocol.follow(response, this.permit.take())),
            Err(error) => {
                let error = error.into();
                if let Some(mut permit) = this.permit.take() {
                    permit.end(|| this.protocol.classify_error(&*error));
                }
                Err(error)
            }
        })
    }
}
