//! The server stack around a service.

use std::convert::Infallible;
use std::task::{Context, Poll};

use http::{Request, Response};
use http_body::Body;
use http_body_util::Either;
use seawall_core::admit::{self, AdmitService, Policy};
use seawall_core::context::{self, CallContext, Scoped};
use seawall_core::{BoxError, Priority};
use seawall_fallback::FallbackService;
use seawall_http::respond::{self, ResponseBody};
use seawall_http::{Glance, Http, inbound};
use seawall_timeout::deadline::DeadlineService;
use tower_layer::Layer;
use tower_service::Service;

use super::ServerLayer;
use super::admissions::Admissions;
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
    fn call(&mut self, mut request: Request<B>) -> Self::Future {
        let (handle, inner) = (&*self.layer.0, &mut self.inner);
        let (stages, glance) = (handle.running.stages.load(), Glance::at(request.headers()));
        stages.respond.answer(glance, || {
            inbound::ResponseFuture::start(|| {
                let around = context::priority();
                let priority = handle.priorities.after(glance, &mut request).unwrap_or(around);
                let is_particular = stages.routes.len() != 0 || handle.tailored.is_some();
                let own = is_particular.then(|| Admissions::of(&request, handle, &stages));
                let deadline = match &own {
                    Some(own) => stages.deadline_on(&own.routes, &request),
                    None => &stages.deadline,
                };
                if (priority, around) == (Priority::Normal, Priority::Normal)
                    && stages.pages.is_none()
                    && !glance.has_deadline
                    && deadline.is_idle()
                {
                    return Forked::usual(|| {
                        admit::call(
                            #[inline(always)]
                            |request, place| match &own {
                                Some(own) => own.admit_to(request, place),
                                None => stages.chains.off_route.admit_to(request, place),
                            },
                            Http::new(),
                            inner,
                            request,
                        )
                    });
                }
                Forked::full(|| {
                    let mut context = CallContext::current();
                    context.priority = priority;
                    let own = own.unwrap_or_else(|| Admissions::of(&request, handle, &stages));
                    let admitted = AdmitService::new(own, Http::new(), inner.clone());
                    let fallback = stages.fallback.with(StandIn::new(stages.pages.clone()));
                    let layers = (fallback.layer(Http::new()), deadline.server_layer(Http::new()));
                    context.scope_with(|| layers.layer(admitted).call(request))
                })
            })
        })
    }
}
