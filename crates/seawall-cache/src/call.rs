//! The ways in which a service answers a request.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::meter::Event;
use seawall_core::protocol::{Reads, Reuse, Wishes};
use tower_service::Service;

use crate::booking::Booking;
use crate::engine::{Engine, Found};
use crate::fetch::Fetch;
use crate::future::Answering;
use crate::passenger::{Follower, Passenger};
use crate::underway::Boxed;
use crate::{Key, ResponseFuture, Value};

/// The parts of a service that one request of type `Req` needs.
pub(crate) struct Call<'a, P, R, S, Req> {
    protocol: &'a P,
    reads: &'a R,
    inner: &'a mut S,
    request: PhantomData<fn(Req)>,
}

impl<'a, K, V, P, R, S, Req> Call<'a, P, R, S, Req>
where
    K: Key,
    V: Value,
    P: Reuse<S::Response, Copy = V, Answer: Send> + Send + Sync + 'static,
    R: Reads<Req, S::Response, Key = K, Write: Send> + Send + Sync + 'static,
    S: Service<Req, Response: Send, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    Req: Send + 'static,
{
    #[inline(always)]
    pub(crate) fn new(protocol: &'a P, reads: &'a R, inner: &'a mut S) -> Self {
        Call { protocol, reads, inner, request: PhantomData }
    }

    /// Answers from what is kept, or else fetches.
    #[inline(always)]
    pub(crate) fn read(
        self,
        engine: Cow<'_, Arc<Engine<K, V>>>,
        key: K,
        wishes: Wishes,
        request: Req,
    ) -> Answering<K, V, P, R, S, Req> {
        let protocol = self.protocol;
        let (value, kept) = match engine.look_up(&key, wishes.max_age) {
            Found::Usable(value, kept) => (value, kept),
            Found::Due(value, kept) => {
                self.refresh(&engine, key, wishes, request);
                (value, kept)
            }
            Found::Nothing => {
                return ResponseFuture::boxed(self.fetch(
                    engine.into_owned(),
                    key,
                    wishes,
                    request,
                ));
            }
        };
        ResponseFuture::answered(protocol.answer(value, Some(kept)))
    }

    #[cold]
    fn refresh(self, engine: &Arc<Engine<K, V>>, key: K, wishes: Wishes, request: Req) {
        Fetch::of::<Req, S::Response, R>(self.protocol.clone(), self.reads.clone(), wishes)
            .refresh(engine, key, || Dispatch::start(self.inner, request));
    }

    #[inline(never)]
    fn fetch(
        self,
        engine: Arc<Engine<K, V>>,
        key: K,
        wishes: Wishes,
        request: Req,
    ) -> Boxed<P::Answer> {
        let fetch =
            Fetch::of::<Req, S::Response, R>(self.protocol.clone(), self.reads.clone(), wishes);
        let mut inner = self.inner.clone();
        let load = move || Dispatch::start(&mut inner, request);
        Box::pin(async move { fetch.run(&engine, key, load).await })
    }

    /// Leads or follows a call whose answer is not kept.
    #[inline(always)]
    pub(crate) fn coalesce(
        self,
        engine: &Arc<Engine<K, V>>,
        key: K,
        wishes: Wishes,
        request: Req,
    ) -> Answering<K, V, P, R, S, Req> {
        let (protocol, reads) = (self.protocol.clone(), self.reads.clone());
        let seat = engine.flights.join(key);
        let (leads, booking) = (seat.ticket.leads(), Booking::new(engine, seat));
        let Wishes { identity, key_version, patience, .. } = wishes;
        let passenger = Passenger { booking, protocol, reads, identity, key_version };
        if leads {
            engine.meter().count(Event::Miss);
            return ResponseFuture::leading(passenger, || Dispatch::start(self.inner, request));
        }
        let inner = self.inner.clone();
        ResponseFuture::following(Follower { passenger, patience, following: None, inner, request })
    }

    /// Passes a write on, and reports its end.
    #[inline(always)]
    pub(crate) fn write(self, write: R::Write, request: Req) -> Answering<K, V, P, R, S, Req> {
        let (protocol, reads) = (self.protocol.clone(), self.reads.clone());
        let call = Dispatch::start(self.inner, request);
        let writing = Writing { reads, write: Some(write), kinds: PhantomData };
        ResponseFuture::boxed(Box::pin(async move {
            let result = call.await;
            writing.end(&result);
            result.map(|response| protocol.pass(response))
        }))
    }
}

/// A write in flight. One that is given up may still be made, so it is reported on drop.
struct Writing<R: Reads<Req, Res>, Req, Res> {
    reads: R,
    write: Option<R::Write>,
    kinds: PhantomData<fn(Req, Res)>,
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
