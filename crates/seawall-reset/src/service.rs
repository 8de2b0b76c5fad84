//! The service that callers hold.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use seawall_core::admit::{Hold, Record, ResponseFuture, Witness};
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Protocol;
use seawall_core::shared::Shared;
use seawall_core::{BoxError, Outcome, Rejection};
use tower_service::Service;

use crate::generation::{Generation, Rebuild};
use crate::link::{Connection, Link};

/// A connection `S` that is rebuilt when it becomes erratic. Clones share it, and an idle clone
/// does not keep an old one open.
pub struct ResetService<S, P> {
    link: Arc<Link<S>>,
    protocol: P,
}

impl<S: Send + Sync + 'static, P> ResetService<S, P> {
    pub(crate) fn new(link: Arc<Link<S>>, protocol: P) -> Self {
        ResetService { link, protocol }
    }

    /// Uses a connection that is open already, until the first reset.
    #[must_use]
    pub fn starting_with(self, connection: S) -> Self {
        self.link.install(connection);
        self
    }

    /// Starts to make a new connection, as an overflow would. It needs a runtime.
    pub fn reset(&self) {
        let number = self.link.current.load().as_ref().map_or(0, |it| it.generation.number);
        self.link.clone().rebuild(number);
    }
}

impl<S, P, Req> Service<Req> for ResetService<S, P>
where
    S: Service<Req, Error: Into<BoxError>> + Clone + Send + Sync + 'static,
    P: Protocol<S::Response>,
{
    type Response = P::Followed<Witness<ResetCall<S>>>;
    type Error = BoxError;
    type Future =
        ResponseFuture<Dispatch<S, Req, S::Future>, Witness<ResetCall<S>>, ResetWait<S, Req>, P>;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Req) -> Self::Future {
        let protocol = self.protocol.clone();
        if let Some(connection) = &*self.link.current.load() {
            let (call, permit) = start(connection, request);
            return ResponseFuture::new(Some(permit), protocol, || call);
        }
        let connection = self.link.clone().connected().boxed();
        ResponseFuture::held(ResetWait { connection, request: Some(request) }, protocol)
    }
}

#[inline]
fn start<S, Req>(
    connection: &Connection<S>,
    request: Req,
) -> (Dispatch<S, Req, S::Future>, Witness<ResetCall<S>>)
where
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    let mut service = connection.service.clone();
    let call = Dispatch::start(&mut service, request);
    // By tower's contract, a service whose `poll_ready` fails is finished.
    if matches!(call, Dispatch::Over { .. }) {
        connection.generation.condemn();
    }
    (call, Witness::new(ResetCall { generation: connection.generation.clone(), _service: service }))
}

impl<S, P: Clone> Clone for ResetService<S, P> {
    #[inline]
    fn clone(&self) -> Self {
        ResetService { link: self.link.clone(), protocol: self.protocol.clone() }
    }
}

impl<S, P> fmt::Debug for ResetService<S, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ResetService").field(&self.link.reset.meter).finish()
    }
}

/// Keeps a connection open until a call on it has ended.
#[derive(Debug)]
pub struct ResetCall<S> {
    generation: Shared<Generation>,
    _service: S,
}

impl<S> Record for ResetCall<S> {
    #[inline]
    fn record(&self, outcome: Outcome) {
        self.generation.record(outcome);
    }
}

/// A request that waits for the first connection.
pub struct ResetWait<S, Req> {
    connection: BoxFuture<'static, Result<Arc<Connection<S>>, BoxError>>,
    request: Option<Req>,
}

impl<S, Req> Hold<Dispatch<S, Req, S::Future>, Witness<ResetCall<S>>> for ResetWait<S, Req>
where
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    fn poll_start(
        &mut self,
        permit: &mut Option<Witness<ResetCall<S>>>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Dispatch<S, Req, S::Future>, Rejection>> {
        Poll::Ready(Ok(match ready!(self.connection.poll_unpin(cx)) {
            Ok(connection) => {
                let request = self.request.take().expect("polled after completion");
                let (call, witness) = start(&connection, request);
                *permit = Some(witness);
                call
            }
            Err(error) => Dispatch::failed(error),
        }))
    }

    /// Connecting is the dependency's time.
    fn is_queue(&self) -> bool {
        false
    }
}
