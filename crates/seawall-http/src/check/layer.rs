use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http::Request;
use http_body::Body;
use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::{BoxError, Readings};
use tower_layer::Layer;
use tower_service::Service;

use super::body::Watch;
use super::{Limited, RequestCheck, announced};
use crate::grpc;

/// The layer of a [`RequestCheck`]. If a body outgrows its limit before the response has begun,
/// the call is rejected, whatever the handler makes of the error that it reads.
#[derive(Clone, Debug)]
pub struct RequestCheckLayer(pub(super) RequestCheck);

impl<S> Layer<S> for RequestCheckLayer {
    type Service = RequestCheckService<S>;

    #[inline]
    fn layer(&self, inner: S) -> RequestCheckService<S> {
        RequestCheckService { check: self.0.clone(), inner }
    }
}

/// The service of a [`RequestCheckLayer`].
#[derive(Clone, Debug)]
pub struct RequestCheckService<S> {
    check: RequestCheck,
    inner: S,
}

impl<S, B> Service<Request<B>> for RequestCheckService<S>
where
    S: Service<Request<Limited<B>>, Error: Into<BoxError>> + Clone,
    B: Body,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = ResponseFuture<S, Request<Limited<B>>, S::Future>;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Request<B>) -> Self::Future {
        let hint = request.body().size_hint();
        let mut watch = None;
        if !request.body().is_end_stream() && hint.upper() != Some(0) {
            let rules = self.check.0.rules.load();
            let length = announced(&request).unwrap_or(0).max(hint.lower());
            if let Some(rejection) = rules.refusal(&request, length) {
                return ResponseFuture { call: Dispatch::failed(rejection), watch };
            }
            let may_pass = |&(limit, _): &(u64, _)| {
                length <= limit && hint.upper().is_none_or(|most| most > limit)
            };
            let path = Readings::of(request.uri().path());
            let limit = |observe_only| rules.limit(&path, observe_only).filter(may_pass);
            watch = limit(false).or_else(|| limit(true)).map(|(limit, meter)| {
                let is_grpc = grpc::is_grpc(request.headers());
                Arc::new(Watch { limit, meter: meter.clone(), is_grpc, passed: OnceLock::new() })
            });
        }
        let request = request.map(|body| Limited::new(body, watch.clone()));
        ResponseFuture { call: Dispatch::start(&mut self.inner, request), watch }
    }
}

pin_project! {
    /// The future of a [`RequestCheckService`].
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Req, F> {
        #[pin]
        call: Dispatch<S, Req, F>,
        watch: Option<Arc<Watch>>,
    }
}

impl<S, Req> Future for ResponseFuture<S, Req, S::Future>
where
    S: Service<Req, Error: Into<BoxError>>,
{
    type Output = Result<S::Response, BoxError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        // The handler runs to its end all the same, so that it can undo what it has begun.
        this.call.poll(cx).map(|result| match this.watch.as_ref().and_then(|it| it.rejection()) {
            Some(rejection) => Err(rejection.clone().into()),
            None => result,
        })
    }
}
