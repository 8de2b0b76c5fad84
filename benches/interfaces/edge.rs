//! One boxed service type between the hosts and Seawall, so that each is compiled once. A bare call
//! passes through as many boxes as a protected one.

use std::task::{Context, Poll};

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body::Body as HttpBody;
use http_body_util::BodyExt;
use seawall::BoxError;
use tower::util::BoxCloneSyncService;
use tower::{Service, ServiceExt};

#[derive(Clone)]
pub(crate) struct Edge(BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>);

impl Edge {
    pub(crate) fn new<S, B>(service: S) -> Edge
    where
        S: Service<Request<Body>, Response = Response<B>> + Clone + Send + Sync + 'static,
        S: Service<Request<Body>, Error: Into<BoxError>, Future: Send + 'static>,
        B: HttpBody<Data = Bytes, Error: Into<BoxError> + 'static> + Send + 'static,
    {
        // Without `map_err`, axum would spare the bare call its box.
        let boxed = |body: B| Body::new(body.map_err(Into::<BoxError>::into));
        let service = service.map_response(move |it| it.map(boxed)).map_err(Into::into);
        Edge(BoxCloneSyncService::new(service))
    }

    /// Calls a service that is always ready.
    pub(crate) fn send(mut self, request: Request<Body>) -> Reply {
        self.0.call(request)
    }
}

type Reply = BoxFuture<'static, Result<Response<Body>, BoxError>>;

impl<B> Service<Request<B>> for Edge
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = Reply;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, request: Request<B>) -> Reply {
        self.0.call(request.map(Body::new))
    }
}
