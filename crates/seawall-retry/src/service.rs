use std::task::{Context, Poll};

use seawall_core::context::CallContext;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Replay;
use seawall_core::time::Tick;
use seawall_core::{BoxError, report};
use tower_layer::Layer;
use tower_service::Service;

use crate::state::Tries;
use crate::{ResponseFuture, Retry};

/// The layer of a [`Retry`], for the protocol `P`.
#[derive(Clone, Debug)]
pub struct RetryLayer<P> {
    pub(crate) retry: Retry,
    pub(crate) protocol: P,
}

impl<P: Clone, S> Layer<S> for RetryLayer<P> {
    type Service = RetryService<P, S>;

    #[inline(always)]
    fn layer(&self, inner: S) -> RetryService<P, S> {
        RetryService { layer: self.clone(), inner }
    }
}

/// The service of a [`RetryLayer`].
#[derive(Clone, Debug)]
pub struct RetryService<P, S> {
    layer: RetryLayer<P>,
    inner: S,
}

impl Retry {
    /// `inner` inside this stage. It spares the clone that going through a layer takes.
    #[inline(always)]
    #[doc(hidden)]
    pub fn around<P, S>(&self, protocol: P, inner: S) -> RetryService<P, S> {
        RetryService { layer: self.layer(protocol), inner }
    }
}

impl<P, S, Req> Service<Req> for RetryService<P, S>
where
    P: Replay<Req, S::Response>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = P::Peeked;
    type Error = BoxError;
    type Future = ResponseFuture<S, Req, S::Future, P, P::Kept, P::Peeked>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, mut request: Req) -> Self::Future {
        let (kept, tries) = self.layer.prepare::<_, S::Response>(&mut request);
        let service = kept.is_some().then(|| self.inner.clone());
        ResponseFuture::new(kept, tries, self.layer.clone(), || {
            (Dispatch::start(&mut self.inner, request), service)
        })
    }
}

impl<P> RetryLayer<P> {
    /// One call to an `inner` that was made for it, which spares the clone for later attempts.
    #[inline(always)]
    #[doc(hidden)]
    pub fn call_once<S, Req>(
        self,
        mut inner: S,
        mut request: Req,
    ) -> <RetryService<P, S> as Service<Req>>::Future
    where
        P: Replay<Req, S::Response>,
        S: Service<Req, Error: Into<BoxError>> + Clone,
    {
        let (kept, tries) = self.prepare::<_, S::Response>(&mut request);
        ResponseFuture::new(kept, tries, self, || {
            (Dispatch::start(&mut inner, request), Some(inner))
        })
    }

    #[inline(always)]
    fn prepare<Req, Res>(&self, request: &mut Req) -> (Option<P::Kept>, Tries)
    where
        P: Replay<Req, Res>,
    {
        let RetryLayer { retry, protocol } = self;
        let kept =
            (retry.0.attempts() > 1).then(|| protocol.keep(request, retry.0.replay())).flatten();
        let tries = Tries {
            made: 1,
            idempotent: kept.is_some() && protocol.is_idempotent(request),
            sent: false,
            began: Tick::ZERO,
            deadline: CallContext::current().expiry.at,
        };
        report::note(|report| report.attempts += 1);
        (kept, tries)
    }
}
