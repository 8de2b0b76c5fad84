//! What belongs to one inbound request as a whole.

use std::pin::Pin;
use std::task::{Context, Poll};

use http::Response;
use pin_project_lite::pin_project;
use seawall_core::Degraded;
use seawall_core::degraded::Watch;
use seawall_core::request_scope::RequestScope;
use tower_layer::Layer;
use tower_service::Service;

/// Gives each request the scope that request-scoped caches live in, and marks its response as
/// degraded if anything that went into it was.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use http::{Request, Response};
/// use seawall_core::{Degraded, degraded};
/// use seawall_http::InboundLayer;
/// use tower::{Service, ServiceBuilder};
///
/// let mut server = ServiceBuilder::new().layer(InboundLayer).service_fn(async |_| {
///     degraded::note(Degraded::Stale); // as a cache does
///     Ok::<_, std::io::Error>(Response::new(String::new()))
/// });
///
/// assert_eq!(server.call(Request::new(())).await?.headers()["x-degraded"], "stale");
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct InboundLayer;

impl<S> Layer<S> for InboundLayer {
    type Service = InboundService<S>;

    fn layer(&self, inner: S) -> InboundService<S> {
        InboundService(inner)
    }
}

/// The service of an [`InboundLayer`]. It is ready when the inner service is.
#[derive(Clone, Debug)]
pub struct InboundService<S>(S);

impl<S: Service<Req, Response = Response<B>>, Req, B> Service<Req> for InboundService<S> {
    type Response = Response<B>;
    type Error = S::Error;
    type Future = ResponseFuture<S::Future>;

    #[inline(always)]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        ResponseFuture::start(|| self.0.call(request))
    }
}

impl<F> ResponseFuture<F> {
    /// Makes the `call` as one inbound request.
    #[inline(always)]
    #[doc(hidden)]
    pub fn start(call: impl FnOnce() -> F) -> Self {
        let (mut scope, mut seen) = (RequestScope::default(), None);
        let (entered, watch) = (scope.enter(), Watch::begin());
        let future = call();
        watch.end(&mut seen);
        drop(entered);
        ResponseFuture { future, scope, seen }
    }
}

pin_project! {
    /// The future of an [`InboundService`].
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<F> {
        #[pin]
        future: F,
        scope: RequestScope,
        seen: Option<Degraded>,
    }
}

impl<F: Future<Output = Result<Response<B>, E>>, B, E> Future for ResponseFuture<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let (_entered, watch) = (this.scope.enter(), Watch::begin());
        let mut poll = this.future.poll(cx);
        watch.end(this.seen);
        if let (Some(how), Poll::Ready(Ok(response))) = (*this.seen, &mut poll) {
            crate::degraded::mark(response, how);
        }
        poll
    }
}
