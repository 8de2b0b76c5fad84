//! The client stack around an HTTP or gRPC transport.

use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use http_body_util::Either;
use seawall_core::{BoxError, PathPattern};
use seawall_fallback::FallbackService;
use seawall_http::body::RequestBody;
use seawall_http::status::ResponseFuture;
use seawall_http::{Http, HttpKeys, TransportId};
use tower_layer::Layer;
use tower_service::Service;

use super::admissions::Admissions;
use super::stages::{self, Protocols};
use super::{Client, Handle, Stages};
use crate::cache::{CacheStage, Cached};
use crate::fork::{BodyOf, Forked, FutureOf, Responses};
use crate::stand_in::StandIn;

type Usual<S> = stages::Usual<Http, Admissions<HttpKeys>, S>;
type Full<S> =
    FallbackService<StandIn, Http, Cached<stages::Full<Http, Admissions<HttpKeys>, HttpKeys, S>>>;
type Attempt<S> = stages::Attempt<Http, Admissions<HttpKeys>, S>;
type Sending<U, S, B> =
    ResponseFuture<Forked<FutureOf<Usual<U>, B>, FutureOf<Full<S>, B>, Responses>>;

/// The service that a [`Client`] makes of `S`, such as `ClientService<tonic::transport::Channel>`.
/// It is always ready.
#[derive(Clone, Debug)]
pub struct ClientService<S> {
    link: Link,
    inner: S,
}

/// A client's use of one transport.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) client: Client,
    transport: TransportId,
}

impl<S> ClientService<S> {
    pub(super) fn new(client: &Client, inner: S) -> ClientService<S> {
        ClientService { link: Link::new(client), inner }
    }
}

impl Link {
    pub(crate) fn new(client: &Client) -> Link {
        Link { client: client.clone(), transport: TransportId::unique() }
    }

    #[inline(always)]
    fn is_usual(&self, stages: &Stages) -> bool {
        let stands_in = self.client.0.stand_in.is_some() || stages.pages.is_some();
        stages.is_usual() && !stands_in && stages.cache.get().is_none()
    }

    /// Whether any of `stages` may look at a request's URI.
    #[cfg(feature = "reqwest")]
    #[inline]
    pub(crate) fn reads_uri(&self, stages: &Stages) -> bool {
        let has_paths = !self.client.0.idempotent.is_empty() || !stages.idempotent.is_empty();
        has_paths || !self.is_usual(stages) || stages.gates.have_keys()
    }

    /// Sends `request` through `stages`, to the transport that `usual` or `full` makes. Only the
    /// latter may have to outlive the call.
    #[inline(always)]
    pub(crate) fn send<U, S, B, R>(
        &self,
        stages: &Stages,
        request: Request<B>,
        usual: impl FnOnce() -> U,
        full: impl FnOnce() -> S,
    ) -> Sending<U, S, B>
    where
        Attempt<U>: Service<Request<B>, Response = Response<R>, Error = BoxError> + Clone,
        Full<S>: Service<Request<B>>,
        B: RequestBody,
        R: Body<Data = Bytes, Error: Into<BoxError>>,
    {
        let Handle { protocol, idempotent, stand_in, .. } = &*self.client.0;
        let covers = |path: &PathPattern| path.matches(request.uri().path());
        let is_in = |paths: &[PathPattern]| !paths.is_empty() && paths.iter().any(covers);
        let is_declared = is_in(idempotent) || is_in(&stages.idempotent);
        let (replay, mut admit) = (protocol.clone().all_idempotent(is_declared), protocol.clone());
        if stages.gates.rate_limit.get().is_some() {
            admit = admit.reading_quotas();
        }
        let (protocols, admissions) =
            (Protocols { plain: protocol, replay, admit }, stages.for_http.clone());
        ResponseFuture::start(request, |request| {
            if self.is_usual(stages) {
                return Forked::usual(|| stages.usual(usual(), protocols, admissions, request));
            }
            Forked::full(|| {
                let staged = stages.full(full(), protocols, (admissions, stages.keys.clone()));
                let cache = match stages.cache.get() {
                    Some(it) => {
                        it.for_transport(protocol.clone(), self.transport).within(stages.total)
                    }
                    None => CacheStage::off(protocol.clone()),
                };
                let fallback = stages.fallback.with(stand_in.with_pages(stages.pages.clone()));
                fallback.layer(protocol.clone()).layer(cache.around(staged)).call(request)
            })
        })
    }
}

/// Its bounds are spelt out, so that a transport that does not fit gets an error about itself.
impl<S, B, R> Service<Request<B>> for ClientService<S>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + 'static,
    B: RequestBody + Send + 'static,
    R: Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Either<BodyOf<Usual<S>, B>, BodyOf<Full<S>, B>>>;
    type Error = BoxError;
    type Future = Sending<S, S, B>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Request<B>) -> Self::Future {
        let inner = || self.inner.clone();
        self.link.send(&self.link.client.stages(), request, inner, inner)
    }
}
