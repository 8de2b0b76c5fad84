use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::{Purpose, Reads, Reuse, Wishes};
use tower_layer::Layer;
use tower_service::Service;

use crate::call::Call;
use crate::engine::Engine;
use crate::future::Answering;
use crate::{Key, ResponseFuture, Value};

/// The layer of a [`Cache`](crate::Cache) or a [`Coalesce`](crate::Coalesce), for the protocol `P`
/// and the reads `R`.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_cache::{Cache, CacheSettings};
/// use seawall_core::{Plain, Registry};
/// use tower::{Layer, Service, service_fn};
///
/// let prices = Cache::new(&Registry::new(), "prices", CacheSettings::default())?;
/// let layer = prices.layer(Plain::new(), |&item: &u32| Some(item));
/// let mut working = layer.layer(service_fn(async |_: u32| Ok::<u32, &str>(250)));
/// let mut failing = layer.layer(service_fn(async |_: u32| Err::<u32, &str>("no connection")));
///
/// assert_eq!(working.call(7).await?, 250);
/// assert_eq!(failing.call(7).await?, 250);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct CacheLayer<K, V, P, R> {
    cache: Option<(Arc<Engine<K, V>>, R)>,
    protocol: P,
    patience: Option<Duration>,
}

impl<K, V, P, R> CacheLayer<K, V, P, R> {
    pub(crate) fn new(cache: Option<(Arc<Engine<K, V>>, R)>, protocol: P) -> Self {
        CacheLayer { cache, protocol, patience: None }
    }

    /// A stage that is turned off.
    #[doc(hidden)]
    pub fn off(protocol: P) -> Self {
        CacheLayer::new(None, protocol)
    }

    /// Holds a call that follows another to the `total` that a deadline inside gives the leader.
    #[must_use]
    #[doc(hidden)]
    pub fn within(self, total: Option<Duration>) -> Self {
        CacheLayer { patience: total, ..self }
    }

    /// `inner` inside this stage. It spares the clone that going through a layer takes.
    #[inline(always)]
    #[doc(hidden)]
    pub fn around<S>(self, inner: S) -> CacheService<K, V, P, R, S> {
        CacheService { layer: self, inner }
    }
}

impl<K, V, P: Clone, R: Clone> Clone for CacheLayer<K, V, P, R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        CacheLayer { cache: self.cache.clone(), protocol: self.protocol.clone(), ..*self }
    }
}

impl<K, V, P: Clone, R: Clone, S> Layer<S> for CacheLayer<K, V, P, R> {
    type Service = CacheService<K, V, P, R, S>;

    fn layer(&self, inner: S) -> Self::Service {
        self.clone().around(inner)
    }
}

/// The service of a [`CacheLayer`].
#[derive(Debug)]
pub struct CacheService<K, V, P, R, S> {
    layer: CacheLayer<K, V, P, R>,
    inner: S,
}

impl<K, V, P: Clone, R: Clone, S: Clone> Clone for CacheService<K, V, P, R, S> {
    #[inline(always)]
    fn clone(&self) -> Self {
        CacheService { layer: self.layer.clone(), inner: self.inner.clone() }
    }
}

impl<K, V, P, R, S, Req> Service<Req> for CacheService<K, V, P, R, S>
where
    K: Key,
    V: Value,
    P: Reuse<S::Response, Copy = V, Answer: Send> + Send + Sync + 'static,
    R: Reads<Req, S::Response, Key = K, Write: Send> + Send + Sync + 'static,
    S: Service<Req, Response: Send, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    Req: Send + 'static,
{
    type Response = P::Answer;
    type Error = BoxError;
    type Future = Answering<K, V, P, R, S, Req>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        let CacheService { layer: CacheLayer { cache, protocol, patience }, inner } = self;
        if let Some((engine, reads)) = cache {
            let call = Call::new(&*protocol, &*reads, inner);
            match (reads.purpose(&request), engine.in_scope()) {
                (Purpose::Read(key, wishes), Some(engine)) => {
                    let wishes = Wishes { patience: wishes.patience.or(*patience), ..wishes };
                    return match engine.store.is_open() {
                        true => call.read(engine, key, wishes, request),
                        false => call.coalesce(&engine, key, wishes, request),
                    };
                }
                (Purpose::Write(write), _) => return call.write(write, request),
                _ => {}
            }
        }
        ResponseFuture::passing(protocol.clone(), || Dispatch::start(inner, request))
    }
}
