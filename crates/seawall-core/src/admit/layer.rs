use std::task::{Context, Poll};

use tower_layer::Layer;
use tower_service::Service;

use super::{Admission, BackPressureLayer, Permit, Policy, Queued, Reserve, ResponseFuture};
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
            |request| self.policy.admit(request),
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
    admit: impl FnOnce(&Req) -> Admission<G, W>,
    protocol: P,
    inner: &mut S,
    request: Req,
) -> Admitted<S, Req, G, W, P>
where
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    let _scope = CallScope;
    match admit(&request) {
        Admission::Go(permit) => {
            ResponseFuture::new(permit, protocol, || Dispatch::start(inner, request))
        }
        Admission::Wait(wait) => {
            ResponseFuture::held(Queued { wait, call: Some((inner.clone(), request)) }, protocol)
        }
        Admission::Reject(rejection) => {
            ResponseFuture::new(None, protocol, || Dispatch::failed(rejection))
        }
    }
}
