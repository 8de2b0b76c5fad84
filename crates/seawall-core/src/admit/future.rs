use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::{Permit, Wait};
use crate::BoxError;
use crate::protocol::Protocol;
use crate::turn::{self, Turn};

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
    #[inline(always)]
    pub(super) fn new(
        permit: Option<G>,
        wait: Option<Box<W>>,
        protocol: P,
        start: impl FnOnce() -> F,
    ) -> Self {
        ResponseFuture { permit, wait, protocol, call: Some(start()) }
    }
}

impl<F, G, W, P, Res, E> Future for ResponseFuture<F, G, W, P>
where
    F: Future<Output = Result<Res, E>>,
    E: Into<BoxError>,
    G: Permit,
    W: Wait<Permit = G>,
    P: Protocol<Res>,
{
    type Output = Result<P::Followed<G>, BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Some(wait) = this.wait {
            let Poll::Ready(admitted) = wait.poll_wait(cx) else {
                turn::note_queued();
                return Poll::Pending;
            };
            *this.wait = None;
            *this.permit = admitted?;
        }
        let turn = Turn::begin();
        let poll = this.call.as_pin_mut().expect("only drop takes the call").poll(cx);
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
