//! A queue in front of an async function.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::task::{Context, Poll};

use seawall_core::BoxError;
use seawall_core::protocol::Receipts;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower_service::Service;

use crate::{BoxFuture, Typed, WriteBehind, Written, admit, idempotency_key};

impl WriteBehind {
    /// Puts the queue in front of `apply`, and drains it to the same. `apply` is given each write
    /// and its idempotency key. Writes with the same `key` are applied in order.
    ///
    /// # Panics
    ///
    /// If the queue has a drain already. For several kinds of write, use an enum or several queues.
    #[track_caller]
    pub fn function<W, K, F, Fut, T, E>(
        &self,
        key: impl Fn(&W) -> Option<K> + Send + Sync + 'static,
        apply: F,
    ) -> Function<W, T>
    where
        W: Serialize + DeserializeOwned + Clone + Send + 'static,
        K: Display,
        F: FnOnce(W, String) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.function_with(Typed::new(key), apply)
    }

    /// Like [`function`](Self::function), with a [`Typed`] that has its own reading of results.
    #[track_caller]
    pub fn function_with<P, W, F, Fut, T, E>(&self, protocol: P, apply: F) -> Function<W, T>
    where
        P: Receipts<T, Request = W, Receipt = Written<T>>,
        W: Send + 'static,
        F: FnOnce(W, String) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, E>> + Send + 'static,
        T: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        // A second function would be handed the first one's writes.
        let (state, queue, apply) = (self.state(), self.clone(), Apply(Arc::new(apply)));
        assert!(!state.has_target.load(Acquire), "the queue {:?} has a drain", state.name());
        self.drain_to(protocol.clone(), apply.clone());
        Function(Arc::new(move |write| {
            Box::pin(admit::write(queue.clone(), protocol.clone(), apply.clone(), write))
        }))
    }
}

type Submit<W, T> = dyn Fn(W) -> BoxFuture<Result<Written<T>, BoxError>> + Send + Sync;

/// An async function behind a [`WriteBehind`]. It keeps the queue open, and is cheap to clone.
pub struct Function<W, T = ()>(Arc<Submit<W, T>>);

impl<W, T> Function<W, T> {
    /// Applies `write` now, or makes it durable for later.
    pub async fn write(&self, write: W) -> Result<Written<T>, BoxError> {
        (self.0)(write).await
    }
}

impl<W, T> Clone for Function<W, T> {
    fn clone(&self) -> Self {
        Function(self.0.clone())
    }
}

impl<W, T> fmt::Debug for Function<W, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Function")
    }
}

struct Apply<F>(Arc<F>);

impl<F> Clone for Apply<F> {
    fn clone(&self) -> Self {
        Apply(self.0.clone())
    }
}

impl<W, F, Fut, T, E> Service<W> for Apply<F>
where
    F: FnOnce(W, String) -> Fut + Clone,
    Fut: Future<Output = Result<T, E>>,
{
    type Response = T;
    type Error = E;
    type Future = Fut;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), E>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, write: W) -> Fut {
        // An async closure lends its captures to its future, so each call needs a copy of it.
        F::clone(&self.0)(write, idempotency_key().expect("only a queue calls this"))
    }
}
