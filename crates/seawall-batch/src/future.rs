use std::pin::Pin;
use std::task::{Context, Poll, ready};

use seawall_core::headcount::Counted;
use seawall_core::{BoxError, Rejection, degraded};
use tokio::sync::oneshot::Receiver;

use crate::Unanswered;
use crate::round::{Answer, Seat};

/// The future of a [`BatchService`](crate::BatchService). Dropping it withdraws the call.
#[must_use = "a call is withdrawn when its future is dropped"]
pub struct ResponseFuture<Req, Res>(Stage<Req, Res>);

enum Stage<Req, Res> {
    Seated { answer: Receiver<Answer<Res>>, _held: (Seat<Req, Res>, Counted) },
    Over(Option<BoxError>),
}

impl<Req, Res> ResponseFuture<Req, Res> {
    pub(crate) fn seated(
        answer: Receiver<Answer<Res>>,
        seat: Seat<Req, Res>,
        waiting: Counted,
    ) -> Self {
        ResponseFuture(Stage::Seated { answer, _held: (seat, waiting) })
    }

    pub(crate) fn refused(rejection: Rejection) -> Self {
        ResponseFuture(Stage::Over(Some(rejection.into())))
    }
}

impl<Req, Res> Future for ResponseFuture<Req, Res> {
    type Output = Result<Res, BoxError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (result, noted) = match &mut self.0 {
            Stage::Seated { answer, .. } => ready!(Pin::new(answer).poll(cx))
                .unwrap_or_else(|_| (Err(Unanswered::Abandoned.into()), None)),
            Stage::Over(error) => (Err(error.take().expect("polled after completion")), None),
        };
        self.0 = Stage::Over(None);
        // Notes do not cross tasks by themselves.
        if let Some(how) = noted {
            degraded::note(how);
        }
        Poll::Ready(result)
    }
}
