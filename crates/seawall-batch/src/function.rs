use std::sync::Arc;
use std::task::{Context, Poll};

use tower_service::Service;

/// The async function of [`Batch::function`](crate::Batch::function), as a service.
pub struct BulkFn<F>(pub(crate) Arc<F>);

impl<F> Clone for BulkFn<F> {
    fn clone(&self) -> Self {
        BulkFn(self.0.clone())
    }
}

impl<F, Fut, Req, Answers, E> Service<Vec<Req>> for BulkFn<F>
where
    F: Fn(Vec<Req>) -> Fut,
    Fut: Future<Output = Result<Answers, E>>,
{
    type Response = Answers;
    type Error = E;
    type Future = Fut;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), E>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, requests: Vec<Req>) -> Fut {
        self.0(requests)
    }
}
