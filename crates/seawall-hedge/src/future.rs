use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Replay;
use seawall_core::turn::Turn;
use tower_service::Service;

use crate::race::Answer;
use crate::watch::Watch;

pin_project! {
    /// The future of a [`HedgeService`](crate::HedgeService).
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Req, F, P, Kept> {
        // Absent when the stage is off.
        watch: Option<Watch<S, Req, F, P, Kept>>,
        #[pin]
        first: Dispatch<S, Req, F>,
    }
}

impl<S, Req, F, P, Kept> ResponseFuture<S, Req, F, P, Kept> {
    #[inline(always)]
    pub(crate) fn new(
        watch: Option<Watch<S, Req, F, P, Kept>>,
        start: impl FnOnce() -> Dispatch<S, Req, F>,
    ) -> Self {
        ResponseFuture { watch, first: start() }
    }
}

impl<S, Req, F, P> Future for ResponseFuture<S, Req, F, P, P::Kept>
where
    S: Service<Req, Future = F, Error: Into<BoxError>> + Clone,
    F: Future<Output = Result<S::Response, S::Error>>,
    P: Replay<Req, S::Response>,
{
    type Output = Answer<S::Response>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let mut is_new = false;
        loop {
            // The hedge goes first, so that outer layers get the first attempt's notes.
            if let Some(watch) = this.watch
                && watch.race.is_some()
            {
                if let Some(result) = watch.poll_hedge(is_new, cx) {
                    this.first.cancel();
                    return Poll::Ready(result);
                }
                if watch.race.as_ref().is_some_and(|race| race.first_is_over) {
                    return Poll::Pending;
                }
            }
            let turn = this.watch.is_some().then(Turn::begin);
            let poll = this.first.as_mut().poll(cx);
            let (Some(watch), Some(turn)) = (&mut *this.watch, turn) else { return poll };
            if let Poll::Ready(result) = poll {
                if let Some(result) = watch.after_first(result) {
                    return Poll::Ready(result);
                }
                this.first.as_mut().cancel();
                is_new = false;
            } else if !this.first.is_sent() {
                return Poll::Pending;
            } else {
                ready!(watch.poll_due(&turn, cx));
                watch.launch();
                is_new = true;
            }
        }
    }
}
