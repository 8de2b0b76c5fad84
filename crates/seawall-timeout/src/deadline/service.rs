use std::task::{Context, Poll};

use seawall_core::BoxError;
use seawall_core::context::{CallContext, Entered, Expiry};
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::{Deadlines, Protocol};
use seawall_core::time::Tick;
use tower_layer::Layer;
use tower_service::Service;

use super::future::Limits;
use super::{Deadline, DeadlineWatch, ResponseFuture};

/// The layer of a [`Deadline`], for the protocol `P`.
#[derive(Clone, Debug)]
pub struct DeadlineLayer<P> {
    pub(super) deadline: Deadline,
    pub(super) protocol: P,
    pub(super) serves: bool,
}

impl<P> DeadlineLayer<P> {
    #[inline(always)]
    fn limits<Req>(&self, request: &Req) -> Limits
    where
        P: Deadlines<Req>,
    {
        let state = &*self.deadline.0;
        let own = if self.serves { None } else { self.protocol.own_total(request) };
        let total = own.or_else(|| state.total.get());
        let announced = self.protocol.announced(request);
        let mut limits = Limits {
            expiry: CallContext::current().expiry,
            began: Tick::ZERO,
            queued: false,
            sent_before: false,
            margin: 0,
            has_head_limit: state.head.get().is_some() && total.is_none(),
        };
        if total.is_some() || announced.is_some() || limits.expiry.is_set() {
            limits.began = Tick::now();
        }
        if let Some(total) = total {
            limits.expiry = limits.expiry.earlier(Expiry::own(limits.began, total));
        }
        if let Some(announced) = announced {
            limits.expiry = limits.expiry.earlier(Expiry::callers(limits.began, announced));
            if self.serves && limits.expiry.is_set() {
                let margin = self.protocol.answer_margin(request, announced);
                let excess = limits.expiry.at.since(limits.began + announced - margin);
                limits.margin = excess.as_nanos().try_into().unwrap_or(u32::MAX);
            }
        }
        limits
    }

    /// One call, which `start` makes unless its time is up already.
    #[inline(always)]
    #[doc(hidden)]
    pub fn call_once<S, Req, F>(
        self,
        request: Req,
        start: impl FnOnce(Req) -> Dispatch<S, Req, F>,
    ) -> ResponseFuture<S, Req, F, P>
    where
        P: Deadlines<Req>,
    {
        let mut limits = self.limits(&request);
        let mut too_late = None;
        if limits.expiry.at <= limits.began {
            too_late = self.deadline.expire(limits.expiry, limits.began, false);
            (limits.expiry, limits.margin) = (Expiry::NONE, 0);
        }
        let _entered = self.enter(limits.expiry);
        let call = match too_late {
            Some(rejection) => Dispatch::failed(rejection),
            None => start(request),
        };
        ResponseFuture::new(limits, self, call)
    }

    /// Lets the calls that follow inherit `expiry`.
    #[inline(always)]
    pub(super) fn enter(&self, expiry: Expiry) -> Option<Entered> {
        (expiry.is_set() && !self.deadline.0.meter.observes()).then(|| {
            let mut context = CallContext::current();
            context.expiry = expiry;
            context.enter()
        })
    }
}

impl<P: Clone, S> Layer<S> for DeadlineLayer<P> {
    type Service = DeadlineService<P, S>;

    #[inline(always)]
    fn layer(&self, inner: S) -> DeadlineService<P, S> {
        DeadlineService { layer: self.clone(), inner }
    }
}

/// The service of a [`DeadlineLayer`].
#[derive(Clone, Debug)]
pub struct DeadlineService<P, S> {
    layer: DeadlineLayer<P>,
    inner: S,
}

impl Deadline {
    /// `inner` inside this stage. It spares the clone that going through a layer takes.
    #[inline(always)]
    #[doc(hidden)]
    pub fn around<P, S>(&self, protocol: P, inner: S) -> DeadlineService<P, S> {
        DeadlineService { layer: self.layer(protocol), inner }
    }

    /// Whether a server can leave the stage out for a request that announces no deadline.
    #[inline(always)]
    #[doc(hidden)]
    pub fn is_idle(&self) -> bool {
        self.0.total.get().or(self.0.head.get()).is_none()
            && !CallContext::current().expiry.is_set()
    }
}

impl<P, S, Req> Service<Req> for DeadlineService<P, S>
where
    P: Protocol<S::Response> + Deadlines<Req>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = P::Followed<DeadlineWatch>;
    type Error = BoxError;
    type Future = ResponseFuture<S, Req, S::Future, P>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        self.layer.clone().call_once(request, |request| Dispatch::start(&mut self.inner, request))
    }
}
