//! A layer's read whose answer is only shared, and not kept. Most need no allocation.

use std::task::{Context, Poll};
use std::time::Duration;

use seawall_core::context::CallContext;
use seawall_core::dispatch::Dispatch;
use seawall_core::meter::Event;
use seawall_core::protocol::{Identity, Reads, Reuse, Wishes};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Degraded};
use tower_service::Service;

use crate::booking::Booking;
use crate::fetch::{Fetch, Fetched};
use crate::following::Following;
use crate::underway::Boxed;
use crate::{Key, Value};

/// What a leader or a follower keeps in order to land.
pub(crate) struct Passenger<K, V, P, R> {
    pub(crate) booking: Booking<K, V>,
    pub(crate) protocol: P,
    pub(crate) reads: R,
    pub(crate) identity: Identity,
    pub(crate) key_version: u32,
}

/// A passenger that waits, with all it needs to make the call itself.
pub(crate) struct Follower<S, Req, K, V, P, R> {
    pub(crate) passenger: Passenger<K, V, P, R>,
    pub(crate) patience: Option<Duration>,
    /// From the first poll, as the deadline may be that of a scope around the future.
    pub(crate) following: Option<Following>,
    pub(crate) inner: S,
    pub(crate) request: Req,
}

impl<K: Key, V: Value, P, R> Passenger<K, V, P, R> {
    fn wishes(&self) -> Wishes {
        Wishes { identity: self.identity, key_version: self.key_version, ..Wishes::NONE }
    }

    /// Shares a leader's `outcome` with its followers.
    pub(crate) fn land<Req: 'static, Res: Send + 'static>(
        self,
        outcome: (Result<Res, BoxError>, Option<Degraded>),
    ) -> Boxed<P::Answer>
    where
        P: Reuse<Res, Copy = V, Answer: Send> + Send + Sync + 'static,
        R: Reads<Req, Res> + Send + Sync + 'static,
    {
        let (wishes, mut booking) = (self.wishes(), self.booking);
        let fetch = Fetch::of::<Req, Res, R>(self.protocol, self.reads, wishes);
        Box::pin(async move {
            let (engine, seat) = booking.take();
            fetch.land(engine, seat, outcome, Tick::ZERO).await.result
        })
    }
}

impl<S, Req, K, V, P, R> Follower<S, Req, K, V, P, R>
where
    K: Key,
    V: Value,
    P: Reuse<S::Response, Copy = V, Answer: Send> + Send + Sync + 'static,
    R: Reads<Req, S::Response> + Send + Sync + 'static,
    S: Service<Req, Response: Send, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    Req: Send + 'static,
{
    /// Is ready with `None` if it must [`call`](Self::call) after all.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Fetched<P::Answer>>> {
        let (engine, ticket) = self.passenger.booking.parts();
        let following =
            self.following.get_or_insert_with(|| Following::begin(engine, self.patience));
        following.poll::<S::Response, K, V, P>(&self.passenger.protocol, engine, ticket, cx)
    }

    #[cold]
    pub(crate) fn call(self) -> Boxed<P::Answer> {
        let Follower { passenger, following, mut inner, request, .. } = self;
        let (wishes, mut booking) = (passenger.wishes(), passenger.booking);
        let fetch = Fetch::of::<Req, S::Response, R>(passenger.protocol, passenger.reads, wishes);
        let context = following.map_or_else(CallContext::current, |it| it.context());
        let load = move || context.scope_with(|| Dispatch::start(&mut inner, request));
        Box::pin(async move {
            let (engine, seat) = booking.take();
            engine.meter().count(Event::Miss);
            fetch.lead(engine, seat, load).await.result
        })
    }
}
