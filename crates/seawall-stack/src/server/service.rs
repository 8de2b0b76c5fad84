//! The server stack around a service.

use std::convert::Infallible;
use std::task::{Context, Poll};

use http::{Request, Response};
use http_body::Body;
use http_body_util::Either;
use seawall_core::admit::{self, AdmitService};
use seawall_core::context::{self, CallContext, Scoped};
use seawall_core::{BoxError, Prioritize, Priority};
use seawall_fallback::FallbackService;
use seawall_http::respond::{self, ResponseBody};
use seawall_http::{Http, inbound};
use seawall_timeout::deadline::DeadlineService;
use tower_layer::Layer;
use tower_service::Service;

use super::admissions::Admissions;
use super::{Handle, ServerLayer};
use crate::fork::{BodyOf, Forked, FutureOf, Responses};
use crate::stand_in::StandIn;

type Usual<S> = AdmitService<Admissions, Http, S>;
type Full<S> = FallbackService<StandIn, Http, DeadlineService<Http, Usual<S>>>;

/// The service that a [`ServerLayer`] makes of `S`. It is always ready, and never fails.
#[derive(Clone, Debug)]
pub struct ServerService<S> {
    pub(super) layer: ServerLayer,
    pub(super) inner: S,
}

impl<S, B, R> Service<Request<B>> for ServerService<S>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>> + Clone,
    R: Body<Error: Into<BoxError>>,
{
    type Response = Response<ResponseBody<Either<BodyOf<Usual<S>, B>, BodyOf<Full<S>, B>>>>;
    type Error = Infallible;
    type Future = respond::ResponseFuture<
        inbound::ResponseFuture<
            Forked<FutureOf<Usual<S>, B>, Scoped<FutureOf<Full<S>, B>>, Responses>,
        >,
    >;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (Handle { running, choices, .. }, inner) = (&*self.layer.0, &mut self.inner);
        let stages = running.stages.load();
        stages.respond.answer(request, |mut request| {
            inbound::ResponseFuture::start(|| {
                let priority =
                    choices.priorities.priority(&mut request).unwrap_or_else(context::priority);
                let (way, deadline) = stages.for_request(choices, &request);
                if priority == Priority::Normal
                    && context::priority() == priority
                    && stages.pages.is_none()
                    && deadline.is_idle(&Http::new(), &request)
                {
                    let chain = stages.chain(&way);
                    return Forked::usual(|| admit::call(chain, Http::new(), inner, request));
                }
                Forked::full(|| {
                    let mut context = CallContext::current();
                    context.priority = priority;
                    let admitted = AdmitService::new(
                        Admissions::new(&stages, way),
                        Http::new(),
                        inner.clone(),
                    );
                    let fallback = stages.fallback.with(StandIn::new(stages.pages.clone()));
                    let layers = (fallback.layer(Http::new()), deadline.server_layer(Http::new()));
                    context.scope_with(|| layers.layer(admitted).call(request))
                })
            })
        })
    }
}
