use std::task::{Context, Poll};

use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Substitute;
use tower_layer::Layer;
use tower_service::Service;

use crate::{Fallback, ResponseFuture, Strategy};

/// The layer of a [`Fallback`], for the protocol `P`.
#[derive(Clone, Debug)]
pub struct FallbackLayer<T, P> {
    pub(crate) fallback: Fallback<T>,
    pub(crate) protocol: P,
}

impl<T: Clone, P: Clone, S> Layer<S> for FallbackLayer<T, P> {
    type Service = FallbackService<T, P, S>;

    #[inline(always)]
    fn layer(&self, inner: S) -> FallbackService<T, P, S> {
        FallbackService { layer: self.clone(), inner }
    }
}

/// The service of a [`FallbackLayer`].
#[derive(Clone, Debug)]
pub struct FallbackService<T, P, S> {
    layer: FallbackLayer<T, P>,
    inner: S,
}

impl<T, P, S, Req> Service<Req> for FallbackService<T, P, S>
where
    T: Strategy<Req, P>,
    P: Substitute<S::Response, T::Response>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = P::Either;
    type Error = BoxError;
    type Future =
        ResponseFuture<S, Req, S::Future, P::Either, T, T::Kept, T::Response, T::Future, P>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, mut request: Req) -> Self::Future {
        let FallbackLayer { fallback, protocol } = &self.layer;
        let kept = fallback.strategy.keep(&mut request, protocol);
        let kept = kept.map(|kept| (kept, fallback.state.clone()));
        ResponseFuture::new(kept, protocol.clone(), || Dispatch::start(&mut self.inner, request))
    }
}
