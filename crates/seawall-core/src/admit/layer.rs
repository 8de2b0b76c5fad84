use std::task::{Context, Poll};

use tower_layer::Layer;
use tower_service::Service;

use super::{BackPressureLayer, Passage, Permit, Policy, Queued, Reserve, ResponseFuture, Stop};
use crate::BoxError;
use crate::dispatch::Dispatch;
use crate::protocol::Protocol;
use crate::turn::CallScope;

/// Applies the policy `A` to a service that speaks the protocol `P`.
#[derive(Clone, Debug)]
pub struct AdmitLayer<A, P> {
    policy: A,
    protocol: P,
}

impl<A, P> AdmitLayer<A, P> {
    /// Every service that this layer makes shares `policy`'s state.
    pub fn new(policy: A, protocol: P) -> Self {
        AdmitLayer { policy, protocol }
    }

    /// Makes `poll_ready` wait until a call would be admitted, in place of rejecting in `call`.
    /// This is for load balancers. The inner service need not be `Clone`.
    pub fn back_pressure(self) -> BackPressureLayer<A, P>
    where
        A: Reserve,
    {
        BackPressureLayer { policy: self.policy, protocol: self.protocol }
    }
}

impl<A: Clone, P: Clone, S> Layer<S> for AdmitLayer<A, P> {
    type Service = AdmitService<A, P, S>;

    #[inline(always)]
    fn layer(&self, inner: S) -> AdmitService<A, P, S> {
        AdmitService::new(self.policy.clone(), self.protocol.clone(), inner)
    }
}

/// The service of an [`AdmitLayer`]. It is always ready, and decides in `call`.
#[derive(Clone, Debug)]
pub struct AdmitService<A, P, S> {
    policy: A,
    protocol: P,
    inner: S,
}

impl<A, P, S> AdmitService<A, P, S> {
    /// Applies `policy` to `inner`.
    #[inline(always)]
    pub fn new(policy: A, protocol: P, inner: S) -> Self {
        AdmitService { policy, protocol, inner }
    }
}

impl<A, P, S, Req> Service<Req> for AdmitService<A, P, S>
where
    A: Policy<Req>,
    P: Protocol<S::Response>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = P::Followed<A::Permit>;
    type Error = BoxError;
    type Future = Admitted<S, Req, A::Permit, A::Wait, P>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        call(
            #[inline(always)]
            |request, place| self.policy.admit_to(request, place),
            self.protocol.clone(),
            &mut self.inner,
            request,
        )
    }
}

/// The future of a call to `S` under a policy whose permit is `G` and whose wait is `W`.
type Admitted<S, Req, G, W, P> =
    ResponseFuture<Dispatch<S, Req, <S as Service<Req>>::Future>, G, Queued<W, S, Req>, P>;

/// What [`AdmitService`] does, for a policy that is kept elsewhere and that `admit` asks.
#[inline(always)]
pub fn call<G: Permit, W, P, S, Req>(
    admit: impl FnOnce(&Req, &mut Option<G>) -> Passage<W>,
    protocol: P,
    inner: &mut S,
    request: Req,
) -> Admitted<S, Req, G, W, P>
where
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    let _scope = CallScope;
    let mut permit = None;
    let call = match admit(&request, &mut permit) {
        Ok(()) => Dispatch::start(inner, request),
        Err(Stop::Reject(rejection)) => Dispatch::failed(rejection as BoxError),
        Err(Stop::Wait(wait)) => {
            let queued = Queued { wait, call: Some((inner.clone(), request)) };
            return ResponseFuture::held(queued, protocol);
        }
    };
    ResponseFuture::new(permit, protocol, || call)
}
