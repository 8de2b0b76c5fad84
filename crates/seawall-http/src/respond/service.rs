use std::convert::Infallible;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::{Request, Response};
use pin_project_lite::pin_project;
use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use tower_layer::Layer;
use tower_service::Service;

use super::answer::{PassedUp, answer_again, error_response};
use super::{RespondLayer, ResponseBody};
use crate::Glance;
use crate::grpc::Content;

impl<S> Layer<S> for RespondLayer {
    type Service = RespondService<S>;

    #[inline(always)]
    fn layer(&self, inner: S) -> RespondService<S> {
        RespondService { layer: *self, inner }
    }
}

/// The service of a [`RespondLayer`].
#[derive(Clone, Debug)]
pub struct RespondService<S> {
    layer: RespondLayer,
    inner: S,
}

impl<S, B, R> Service<Request<B>> for RespondService<S>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>> + Clone,
{
    type Response = Response<ResponseBody<R>>;
    type Error = Infallible;
    type Future = ResponseFuture<Dispatch<S, Request<B>, S::Future>>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: Request<B>) -> Self::Future {
        let content = Content::of(request.headers());
        let call = Dispatch::start(&mut self.inner, request);
        ResponseFuture { content, layer: self.layer, call }
    }
}

impl RespondLayer {
    /// Answers the request that has had this `glance` with what `call` gives.
    #[inline(always)]
    #[doc(hidden)]
    pub fn answer<F>(self, glance: Glance, call: impl FnOnce() -> F) -> ResponseFuture<F> {
        ResponseFuture { content: glance.content, layer: self, call: call() }
    }
}

pin_project! {
    /// The future of a [`RespondService`].
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<F> {
        #[pin]
        call: F,
        content: Content,
        layer: RespondLayer,
    }
}

impl<F, R, E> Future for ResponseFuture<F>
where
    F: Future<Output = Result<Response<R>, E>>,
    E: Into<BoxError>,
{
    type Output = Result<Response<ResponseBody<R>>, Infallible>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let is_grpc = *this.content == Content::Grpc;
        Poll::Ready(Ok(match ready!(this.call.poll(cx)) {
            Ok(response)
                if (*this.content != Content::Other || *this.layer != RespondLayer::new())
                    && response.extensions().get::<PassedUp>().is_some() =>
            {
                answer_again(response.into_parts().0, *this.content, this.layer)
                    .map(ResponseBody::made)
            }
            Ok(response) => response.map(|body| ResponseBody::passed(body, is_grpc)),
            Err(error) => {
                error_response(&*error.into(), *this.content, this.layer).map(ResponseBody::made)
            }
        }))
    }
}
