use std::sync::Arc;
use std::task::{Context, Poll};

use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::{Purpose, Reads, Reuse, Wishes};
use tower_layer::Layer;
use tower_service::Service;

use crate::engine::{Booking, Engine, Found};
use crate::fetch::Fetch;
use crate::{Key, ResponseFuture, Value};

/// The layer of a [`Cache`](crate::Cache) or a [`Coalesce`](crate::Coalesce), for the protocol `P`
/// and the reads `R`.
#[derive(Debug)]
pub struct CacheLayer<K, V, P, R> {
    cache: Option<(Arc<Engine<K, V>>, R)>,
    protocol: P,
    patience: Option<std::time::Duration>,
}

impl<K, V, P, R> CacheLayer<K, V, P, R> {
    pub(crate) fn new(cache: Option<(Arc<Engine<K, V>>, R)>, protocol: P) -> Self {
        CacheLayer { cache, protocol, patience: None }
    }

    /// A stage that is turned off.
    pub fn off(protocol: P) -> Self {
        CacheLayer::new(None, protocol)
    }

    /// Holds a call that follows another to the `total` that a deadline inside gives the leader.
    #[must_use]
    pub fn within(self, total: Option<std::time::Duration>) -> Self {
        CacheLayer { patience: total, ..self }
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
        CacheService { layer: self.clone(), inner }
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
    type Future = ResponseFuture<Dispatch<S, Req, S::Future>, Req, K, V, P, R, P::Answer>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        let CacheService { layer: CacheLayer { cache, protocol, patience }, inner } = self;
        let boxed = ResponseFuture::boxed;
        if let Some((engine, reads)) = cache {
            match (reads.purpose(&request), engine.in_scope()) {
                (Purpose::Read(key, wishes), Some(engine)) => {
                    let fetch = || {
                        let wishes = Wishes { patience: wishes.patience.or(*patience), ..wishes };
                        Fetch::of::<Req, S::Response, R>(protocol.clone(), reads.clone(), wishes)
                    };
                    if engine.store.is_none() {
                        let seat = engine.flights.join(key);
                        let (leads, mut booking) = (seat.leads(), Booking::new(&engine, seat));
                        if leads {
                            let lead = (booking, protocol.clone(), reads.clone(), wishes.identity);
                            return ResponseFuture::leading(lead, || {
                                Dispatch::start(inner, request)
                            });
                        }
                        let (fetch, mut inner) = (fetch(), inner.clone());
                        let load = move || Dispatch::start(&mut inner, request);
                        return boxed(Box::pin(async move {
                            let (engine, seat) = booking.take();
                            let seat = seat.expect("it is taken once");
                            fetch.fly(engine, seat, None, load).await.result
                        }));
                    }
                    let (value, kept) = match engine.look_up(&key, wishes.max_age) {
                        Found::Usable(value, kept) => (value, kept),
                        Found::Due(value, kept) => {
                            fetch().refresh(&engine, key, || Dispatch::start(inner, request));
                            (value, kept)
                        }
                        Found::Nothing => {
                            let (fetch, engine, mut inner) =
                                (fetch(), engine.into_owned(), inner.clone());
                            let load = move || Dispatch::start(&mut inner, request);
                            return boxed(Box::pin(
                                async move { fetch.run(&engine, key, load).await },
                            ));
                        }
                    };
                    return ResponseFuture::answered(protocol.answer(value, Some(kept)));
                }
                (Purpose::Write(write), _) => {
                    let (reads, protocol) = (reads.clone(), protocol.clone());
                    let call = Dispatch::start(inner, request);
                    let writing =
                        Writing { reads, write: Some(write), kinds: std::marker::PhantomData };
                    return boxed(Box::pin(async move {
                        let result = call.await;
                        writing.end(&result);
                        result.map(|response| protocol.pass(response))
                    }));
                }
                _ => {}
            }
        }
        ResponseFuture::passing(protocol.clone(), || Dispatch::start(inner, request))
    }
}

/// A write in flight. One that is given up may still be made, so it is reported on drop.
struct Writing<R: Reads<Req, Res>, Req, Res> {
    reads: R,
    write: Option<R::Write>,
    kinds: std::marker::PhantomData<fn(Req, Res)>,
}

impl<R: Reads<Req, Res>, Req, Res> Writing<R, Req, Res> {
    fn end(mut self, result: &Result<Res, BoxError>) {
        self.write.take().into_iter().for_each(|write| self.reads.written(write, Some(result)));
    }
}

impl<R: Reads<Req, Res>, Req, Res> Drop for Writing<R, Req, Res> {
    fn drop(&mut self) {
        self.write.take().into_iter().for_each(|write| self.reads.written(write, None));
    }
}
