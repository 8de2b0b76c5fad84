use std::fmt;
use std::task::{Context, Poll};

use seawall_core::BoxError;
use tower_layer::Layer;
use tower_service::Service;

use crate::{Batch, Matching, ResponseFuture};

/// The layer of a [`Batch`].
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_batch::{Batch, BatchSettings};
/// use tower::{Service, ServiceBuilder};
///
/// let mut prices = ServiceBuilder::new()
///     .layer(Batch::keyed("prices", BatchSettings::default())?.layer())
///     .service_fn(async |_ids: Vec<u32>| Ok::<_, std::io::Error>([(1, 99), (2, 250)]));
///
/// assert_eq!(tokio::try_join!(prices.call(1), prices.call(2))?, (99, 250));
/// # Ok(()) }
/// ```
pub struct BatchLayer<Req, Res, M>(pub(crate) Batch<Req, Res, M>);

impl<Req, Res, M, S> Layer<S> for BatchLayer<Req, Res, M> {
    type Service = BatchService<Req, Res, M, S>;

    fn layer(&self, bulk: S) -> Self::Service {
        BatchService { batch: self.0.clone(), bulk }
    }
}

/// Takes single requests for the bulk service `S`. It is always ready.
pub struct BatchService<Req, Res, M, S> {
    batch: Batch<Req, Res, M>,
    bulk: S,
}

impl<Req, Res, M, S> BatchService<Req, Res, M, S>
where
    Req: Send + 'static,
    Res: Send + 'static,
    M: Matching<Req, Res, S::Response> + Send + 'static,
    S: Service<Vec<Req>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
{
    /// Adds `request` to the batch now, and gives the future of its answer.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn run(&self, request: Req) -> ResponseFuture<Req, Res> {
        let (future, flush) = self.batch.join(request);
        if let Some(flush) = flush {
            // `future` keeps the round from being deserted before it knows its task.
            let round = flush.round.clone();
            let task = tokio::spawn(flush.run::<M, S>(self.bulk.clone()));
            round.task.get_or_init(|| task.abort_handle());
        }
        future
    }
}

impl<Req, Res, M, S> Service<Req> for BatchService<Req, Res, M, S>
where
    Req: Send + 'static,
    Res: Send + 'static,
    M: Matching<Req, Res, S::Response> + Send + 'static,
    S: Service<Vec<Req>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
{
    type Response = Res;
    type Error = BoxError;
    type Future = ResponseFuture<Req, Res>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Req) -> Self::Future {
        self.run(request)
    }
}

// Derives would demand these of the requests and answers too.

impl<Req, Res, M> Clone for BatchLayer<Req, Res, M> {
    fn clone(&self) -> Self {
        BatchLayer(self.0.clone())
    }
}

impl<Req, Res, M, S: Clone> Clone for BatchService<Req, Res, M, S> {
    fn clone(&self) -> Self {
        BatchService { batch: self.batch.clone(), bulk: self.bulk.clone() }
    }
}

impl<Req, Res, M> fmt::Debug for BatchLayer<Req, Res, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchLayer").field(&self.0).finish()
    }
}

impl<Req, Res, M, S> fmt::Debug for BatchService<Req, Res, M, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchService").field(&self.batch).finish()
    }
}
