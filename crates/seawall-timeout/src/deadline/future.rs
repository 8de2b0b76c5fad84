use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use seawall_core::BoxError;
use seawall_core::context::{self, Expiry};
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Protocol;
use seawall_core::time::{Tick, Timer};
use seawall_core::turn::Turn;
use seawall_core::{Rejection, RejectionKind, find};
use tower_service::Service;

use super::{DeadlineLayer, DeadlineWatch, blamed};

/// What one call is held to.
pub(super) struct Limits {
    pub(super) expiry: Expiry,
    /// Zero until something needs it. An upload moves it on.
    pub(super) began: Tick,
    pub(super) has_head_limit: bool,
    /// Whether the call was in one of our own queues when it was last polled.
    pub(super) queued: bool,
    pub(super) sent_before: bool,
    /// How much sooner than `expiry` this layer gives up. Calls inside inherit the whole of it, or
    /// the margins of a chain of servers would add up.
    pub(super) margin: u32,
}

impl Limits {
    #[inline(always)]
    fn own_expiry(&self) -> Expiry {
        Expiry { at: Tick(self.expiry.at.0.saturating_sub(self.margin.into())), ..self.expiry }
    }
}

pin_project! {
    /// The future of a [`DeadlineService`](super::DeadlineService).
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Req, F, P> {
        #[pin]
        call: Dispatch<S, Req, F>,
        timer: Timer,
        limits: Limits,
        layer: DeadlineLayer<P>,
    }
}

impl<S, Req, F, P> ResponseFuture<S, Req, F, P> {
    #[inline(always)]
    pub(super) fn new(limits: Limits, layer: DeadlineLayer<P>, call: Dispatch<S, Req, F>) -> Self {
        ResponseFuture { timer: Timer::default(), limits, layer, call }
    }

    #[inline(always)]
    fn poll_expiry(mut self: Pin<&mut Self>, turn: &Turn, cx: &mut Context<'_>) -> Poll<BoxError> {
        let this = self.as_mut().project();
        let (limits, deadline) = (this.limits, &this.layer.deadline);
        let mut expiry = limits.own_expiry();
        if let (true, Some(head)) = (limits.has_head_limit, deadline.0.head.get()) {
            let began = if limits.began == Tick::ZERO { turn.time() } else { limits.began };
            limits.began = began.max(turn.upload());
            let head = Expiry::own(limits.began, head);
            // An inner timer that comes first brings us here again, which saves arming ours.
            if turn.wake_by() >= head.at {
                expiry = expiry.earlier(head);
            }
        }
        if !expiry.is_set() {
            return Poll::Pending;
        }
        (limits.queued, limits.sent_before) = (turn.queued(), turn.sent_before());
        // The clock too, because a transport's timer for the same deadline may have woken us.
        if !this.layer.serves || Tick::now() < expiry.at {
            ready!(this.timer.poll_at(expiry.at, cx));
        }
        self.expire(expiry).map_or(Poll::Pending, Poll::Ready)
    }

    #[cold]
    fn expire(self: Pin<&mut Self>, expiry: Expiry) -> Option<BoxError> {
        let this = self.project();
        let (limits, deadline) = (this.limits, &this.layer.deadline);
        let sent = this.call.is_sent() && (limits.sent_before || !limits.queued);
        let turn = Turn::begin();
        // Asked once, or an update in between could cancel the call and then not reject it.
        let rejection = deadline.enforce(sent);
        if rejection.is_some() {
            context::cut(expiry, || this.call.cancel());
        }
        (limits.expiry, limits.margin, limits.has_head_limit) = (Expiry::NONE, 0, false);
        Some(blamed(rejection?, expiry, limits.began.max(turn.upload())).into())
    }
}

impl<P> DeadlineLayer<P> {
    /// Our own rejection, if `result` is only the next hop enforcing the deadline that we gave it.
    fn echo<Res>(&self, result: &Result<Res, BoxError>, limits: &Limits) -> Option<Rejection>
    where
        P: Protocol<Res>,
    {
        let verdict = match result {
            Ok(response) => self.protocol.classify(response),
            Err(error) => match find::<Rejection>(&**error).map(Rejection::kind) {
                Some(RejectionKind::Deadline) | None => self.protocol.classify_error(&**error),
                Some(_) => return None,
            },
        };
        let echoes = verdict.timed_out && limits.expiry.explains_timeout(Tick::now());
        echoes.then(|| self.deadline.expire(limits.expiry, limits.began, true))?
    }
}

impl<S, Req, F, P> Future for ResponseFuture<S, Req, F, P>
where
    S: Service<Req, Future = F, Error: Into<BoxError>>,
    F: Future<Output = Result<S::Response, S::Error>>,
    P: Protocol<S::Response>,
{
    type Output = Result<P::Followed<DeadlineWatch>, BoxError>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (expiry, queued) = (self.limits.own_expiry(), self.limits.queued);
        // A call whose turn comes only as its time runs out must not be sent.
        if queued
            && expiry.at <= Tick::now()
            && let Some(error) = self.as_mut().expire(expiry)
        {
            return Poll::Ready(Err(error));
        }
        let this = self.as_mut().project();
        let layer = &*this.layer;
        let turn = Turn::begin();
        let _entered = layer.enter(this.limits.expiry);
        let Poll::Ready(result) = this.call.poll(cx) else {
            return self.poll_expiry(&turn, cx).map(Err);
        };
        let mut watch = None;
        if expiry.is_set() {
            if !layer.serves
                && let Some(rejection) = layer.echo(&result, this.limits)
            {
                return Poll::Ready(Err(rejection.into()));
            }
            watch = Some(DeadlineWatch::new(layer.deadline.clone(), expiry, this.limits.began));
        }
        Poll::Ready(result.map(|response| layer.protocol.follow(response, watch)))
    }
}
