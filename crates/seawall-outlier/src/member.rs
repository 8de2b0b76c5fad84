//! An instance's service, as a balancer holds it.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use seawall_core::BoxError;
use seawall_core::admit::{NoWait, ResponseFuture, Witness};
use seawall_core::protocol::Protocol;
use tower::Service;
use tower::load::Load;

use crate::{Instance, InstanceCall};

/// A service that is not ready while its [`Instance`] is ejected. Its load is the inner service's.
pub struct Member<S, P> {
    instance: Instance,
    returning: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
    protocol: P,
    inner: S,
}

impl<S, P> Member<S, P> {
    #[inline(always)]
    pub(crate) fn new(instance: Instance, inner: S, protocol: P) -> Self {
        Member { instance, returning: None, protocol, inner }
    }

    #[cold]
    fn poll_return(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let seat = self.instance.seat();
        let returning = self.returning.get_or_insert_with(|| Box::pin(seat.clone().returned()));
        ready!(returning.as_mut().poll(cx));
        self.returning = None;
        Poll::Ready(())
    }
}

impl<S, P, Req> Service<Req> for Member<S, P>
where
    S: Service<Req, Error: Into<BoxError>>,
    P: Protocol<S::Response>,
{
    type Response = P::Followed<Witness<InstanceCall>>;
    type Error = BoxError;
    type Future =
        ResponseFuture<S::Future, Witness<InstanceCall>, NoWait<Witness<InstanceCall>>, P>;

    /// Reserves nothing, so an ejection also stops a service that a balancer has as ready.
    #[inline(always)]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        if self.returning.is_some() || self.instance.is_ejected() {
            ready!(self.poll_return(cx));
        }
        let (poll, is_unready) = (self.inner.poll_ready(cx), &self.instance.seat().is_unready);
        if is_unready.load(Relaxed) != poll.is_pending() {
            is_unready.store(poll.is_pending(), Relaxed);
        }
        poll.map_err(Into::into)
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        let witness = Some(self.instance.witness());
        ResponseFuture::new(witness, self.protocol.clone(), || self.inner.call(request))
    }
}

impl<S: Load, P> Load for Member<S, P> {
    type Metric = S::Metric;

    fn load(&self) -> S::Metric {
        self.inner.load()
    }
}

impl<S: Clone, P: Clone> Clone for Member<S, P> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Member::new(self.instance.clone(), self.inner.clone(), self.protocol.clone())
    }
}

impl<S, P> fmt::Debug for Member<S, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Member").field(&self.instance.seat().name).finish()
    }
}
