//! One read that needs the source: it leads a call or follows one, and may fall back on what is kept.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Poll, ready};
use std::time::Duration;

use seawall_core::context::{self, CallContext, Expiry};
use seawall_core::meter::Event;
use seawall_core::protocol::{Reads, Reuse, Terms, Wishes};
use seawall_core::time::{Tick, Timer};
use seawall_core::{BoxError, FailureKind, Outcome, degraded, report};

use crate::engine::{Engine, Found, Place};
use crate::following::Following;
use crate::{Key, Value};

pub(crate) const TIMED_OUT: Outcome = Outcome::Failure(FailureKind::Timeout);
const LARGEST_MARGIN: Duration = Duration::from_millis(10);

/// What the caller gets, unless it is `trouble` and something better is kept.
pub(crate) struct Fetched<A> {
    pub(crate) result: Result<A, BoxError>,
    pub(crate) trouble: Option<Outcome>,
}

pub(crate) struct Fetch<P, T> {
    pub(crate) protocol: P,
    pub(crate) wishes: Wishes,
    /// The terms of a response.
    pub(crate) terms: T,
}

impl<P, V> Fetch<P, fn(&V) -> Terms> {
    #[inline(always)]
    pub(crate) fn plain(protocol: P) -> Self {
        Fetch { protocol, wishes: Wishes::NONE, terms: |_| Terms::OPEN }
    }
}

impl<P> Fetch<P, ()> {
    /// The read of a layer.
    pub(crate) fn of<Req, Res, R: Reads<Req, Res>>(
        protocol: P,
        reads: R,
        wishes: Wishes,
    ) -> Fetch<P, impl Fn(&Res) -> Terms> {
        let terms = move |response: &Res| {
            let terms = reads.terms(wishes.identity, response);
            // Asked afterwards, as the terms hold only for keys that are made the present way.
            let is_current = reads.key_version() == wishes.key_version;
            if is_current { terms } else { Terms { is_shared: false, is_kept: false, ..terms } }
        };
        Fetch { protocol, wishes, terms }
    }
}

impl<P, T> Fetch<P, T> {
    #[inline]
    pub(crate) async fn run<K: Key, V: Value, Res, F>(
        self,
        engine: &Engine<K, V>,
        key: K,
        load: impl FnOnce() -> F,
    ) -> Result<P::Answer, BoxError>
    where
        P: Reuse<Res, Copy = V>,
        T: Fn(&Res) -> Terms,
        F: Future<Output = Result<Res, BoxError>>,
    {
        let kept_key = engine.store.is_open().then(|| key.clone());
        let flying = self.fly(engine, engine.flights.join(key), kept_key.as_ref(), load);
        let Some(key) = &kept_key else { return flying.await.result };
        let last_good = |error: Option<&BoxError>, outcome| {
            let (value, kept) = engine.last_good(key, &self.wishes)?;
            report::note_hidden(error, outcome);
            Some(self.protocol.answer(value, Some(kept)))
        };

        // A source that hangs has failed too, and a deadline further out would leave no answer.
        let (mut flying, mut timer, mut patience) = (pin!(Some(flying)), Timer::default(), None);
        let fetched = poll_fn(|cx| {
            let poll = flying.as_mut().as_pin_mut().map_or(Poll::Pending, |it| it.poll(cx));
            if poll.is_pending() {
                let expiry =
                    patience.get_or_insert_with(|| patience_of(engine.tuning().settings.wait));
                ready!(timer.poll_at(expiry.at, cx));
                if let Some(answer) = last_good(None, TIMED_OUT) {
                    context::cut(*expiry, || flying.set(None));
                    return Poll::Ready(Fetched { result: Ok(answer), trouble: None });
                }
                *expiry = Expiry::NONE;
            }
            poll
        });
        let Fetched { result, trouble } = fetched.await;
        trouble.and_then(|outcome| last_good(result.as_ref().err(), outcome)).map_or(result, Ok)
    }

    /// Gets the source's answer from a `seat`. `kept_key` is the key, if answers are kept.
    #[inline]
    async fn fly<K: Key, V: Value, Res, F>(
        &self,
        engine: &Engine<K, V>,
        mut seat: Place<'_, K, V>,
        kept_key: Option<&K>,
        load: impl FnOnce() -> F,
    ) -> Fetched<P::Answer>
    where
        P: Reuse<Res, Copy = V>,
        T: Fn(&Res) -> Terms,
        F: Future<Output = Result<Res, BoxError>>,
    {
        let mut context = CallContext::current();
        if !seat.ticket.leads() {
            let following = Following::begin(engine, self.wishes.patience);
            let followed =
                poll_fn(|cx| following.poll(&self.protocol, engine, &mut seat.ticket, cx));
            if let Some(fetched) = followed.await {
                return fetched;
            }
            context = following.context();
        }
        if let Some(key) = kept_key {
            // Another call may have landed since the caller looked.
            if let Found::Usable(value, kept) = engine.look_up(key, self.wishes.max_age) {
                return Fetched {
                    result: Ok(self.protocol.answer(value, Some(kept))),
                    trouble: None,
                };
            }
        }
        engine.meter().count(Event::Miss);
        // The box keeps followers small.
        Box::pin(self.lead(engine, Some(seat), || context.scope_with(load))).await
    }

    /// Makes the call. Unless its `seat` leads, the answer is for this caller alone.
    #[inline]
    pub(crate) async fn lead<K: Key, V: Value, Res, F>(
        &self,
        engine: &Engine<K, V>,
        seat: Option<Place<'_, K, V>>,
        call: impl FnOnce() -> F,
    ) -> Fetched<P::Answer>
    where
        P: Reuse<Res, Copy = V>,
        T: Fn(&Res) -> Terms,
        F: Future<Output = Result<Res, BoxError>>,
    {
        let seat = seat.filter(|seat| seat.ticket.leads());
        let began = if engine.store.is_open() { Tick::now() } else { Tick::ZERO };
        // `degraded::watched` would hold the call's future twice, and it can be large.
        let mut degraded = None;
        let result = {
            let mut call = pin!(degraded::watch(&mut degraded, call));
            poll_fn(|cx| degraded::watch(&mut degraded, || call.as_mut().poll(cx))).await
        };
        self.land(engine, seat, (result, degraded), began).await
    }
}

/// When to give up on the source: after `wait`, or just before the caller does.
fn patience_of(wait: Duration) -> Expiry {
    let (now, mut inherited) = (Tick::now(), CallContext::current().expiry);
    inherited.at = inherited.at - LARGEST_MARGIN.min(inherited.at.since(now) / 10);
    Expiry::own(now, wait).earlier(inherited)
}
