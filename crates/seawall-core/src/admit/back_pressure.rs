use std::fmt;
use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tower_layer::Layer;
use tower_service::Service;

use super::{NoWait, Permit, ResponseFuture, Wait};
use crate::BoxError;
use crate::protocol::Protocol;
use crate::time::Tick;

/// A policy that can admit a call before it sees the request.
pub trait Reserve: Clone {
    /// What an admitted call holds.
    type Permit: Permit;

    /// Takes a permit for the next call, or says how to wait for one.
    fn reserve(&self) -> Reservation<Self::Permit>;
}

type Later<G> = Pin<Box<dyn Future<Output = Option<G>> + Send + Sync>>;

/// The answer to [`Reserve::reserve`].
pub enum Reservation<G> {
    /// The call may go ahead, holding the permit if there is one.
    Now(Option<G>),
    /// Await this. It gives a permit, or `None` when it is time to ask again.
    Later(Later<G>),
}

impl<G> Reservation<G> {
    /// Waits in the policy's queue, and asks again if that fails.
    pub fn after(mut wait: impl Wait<(), Permit = G> + Send + Sync + 'static) -> Self {
        Reservation::Later(Box::pin(poll_fn(move |cx| {
            wait.poll_wait(&(), cx).map(|it| it.ok()?)
        })))
    }

    /// Asks again at `at`.
    pub fn retry_at(at: Tick) -> Self {
        Reservation::Later(Box::pin(async move {
            tokio::time::sleep_until(at.instant()).await;
            None
        }))
    }
}

/// Applies the policy `A` in `poll_ready`. See [`back_pressure`](super::AdmitLayer::back_pressure).
#[derive(Clone, Debug)]
pub struct BackPressureLayer<A, P> {
    pub(super) policy: A,
    pub(super) protocol: P,
}

impl<A: Reserve, P: Clone, S> Layer<S> for BackPressureLayer<A, P> {
    type Service = BackPressureService<A, P, S>;

    fn layer(&self, inner: S) -> BackPressureService<A, P, S> {
        BackPressureService { layer: self.clone(), reservation: None, inner }
    }
}

/// The service of a [`BackPressureLayer`]. Once ready it holds a permit, which a clone does not.
pub struct BackPressureService<A: Reserve, P, S> {
    layer: BackPressureLayer<A, P>,
    reservation: Option<Reservation<A::Permit>>,
    inner: S,
}

impl<A, P, S, Req> Service<Req> for BackPressureService<A, P, S>
where
    A: Reserve,
    P: Protocol<S::Response>,
    S: Service<Req, Error: Into<BoxError>>,
{
    type Response = P::Followed<A::Permit>;
    type Error = BoxError;
    type Future = ResponseFuture<S::Future, A::Permit, NoWait<A::Permit>, P>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        while let Reservation::Later(later) =
            self.reservation.get_or_insert_with(|| self.layer.policy.reserve())
        {
            let permit = ready!(later.as_mut().poll(cx));
            self.reservation = permit.map(|permit| Reservation::Now(Some(permit)));
        }
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Req) -> Self::Future {
        let Some(Reservation::Now(permit)) = self.reservation.take() else {
            panic!("in back-pressure mode, `poll_ready` must be ready before `call`");
        };
        ResponseFuture::new(permit, self.layer.protocol.clone(), || self.inner.call(request))
    }
}

impl<A: Reserve, P: Clone, S: Clone> Clone for BackPressureService<A, P, S> {
    fn clone(&self) -> Self {
        self.layer.layer(self.inner.clone())
    }
}

impl<A: Reserve + fmt::Debug, P, S> fmt::Debug for BackPressureService<A, P, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BackPressureService")
            .field("policy", &self.layer.policy)
            .finish_non_exhaustive()
    }
}
