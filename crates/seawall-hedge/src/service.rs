use std::task::{Context, Poll};

use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Replay;
use tower_layer::Layer;
use tower_service::Service;

use crate::watch::Watch;
use crate::{Hedge, ResponseFuture};

/// The layer of a [`Hedge`], for the protocol `P`.
#[derive(Clone, Debug)]
pub struct HedgeLayer<P>(pub(crate) Option<(Hedge, P)>);

impl<P> HedgeLayer<P> {
    /// A layer of the same type that only passes calls on.
    #[inline]
    #[doc(hidden)]
    pub const fn off() -> Self {
        HedgeLayer(None)
    }
}

impl<P: Clone, S> Layer<S> for HedgeLayer<P> {
    type Service = HedgeService<P, S>;

    #[inline(always)]
    fn layer(&self, inner: S) -> HedgeService<P, S> {
        HedgeService { layer: self.clone(), inner }
    }
}

/// The service of a [`HedgeLayer`].
#[derive(Clone, Debug)]
pub struct HedgeService<P, S> {
    layer: HedgeLayer<P>,
    inner: S,
}

impl<P, S, Req> Service<Req> for HedgeService<P, S>
where
    P: Replay<Req, S::Response>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = ResponseFuture<S, Req, S::Future, P, P::Kept>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, mut request: Req) -> Self::Future {
        let watch = self.layer.0.as_ref().map(|(hedge, protocol)| {
            let cap = hedge.0.replay();
            let kept = protocol.is_idempotent(&request).then(|| protocol.keep(&mut request, cap));
            let spare = kept.flatten().map(|kept| (self.inner.clone(), kept));
            Watch::new(hedge.clone(), protocol.clone(), spare)
        });
        ResponseFuture::new(watch, || Dispatch::start(&mut self.inner, request))
    }
}
