//! A cache's state, and what it can answer with no call.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use seawall_core::meter::{Event, Meter};
use seawall_core::protocol::{Kept, Wishes};
use seawall_core::time::Tick;
use seawall_core::{Degraded, Registry, Resource, Strain, degraded, request_scope};

use crate::fetch::Landing;
use crate::flights::{Flights, Seat, Ticket};
use crate::store::{self, Entry, Life, Store};
use crate::{CacheSettings, CoalesceSettings, Key, Scope, Value};

type Place<'a, K, V> = Seat<'a, K, Landing<V>>;

const SHARDS: usize = 64;

pub(crate) struct Engine<K, V> {
    /// None if it only coalesces.
    pub(crate) store: Option<Store<K, V>>,
    pub(crate) flights: Flights<K, Landing<V>>,
    pub(crate) settings: CacheSettings,
    pub(crate) meter: Meter,
    strain: Strain,
    /// For the engine of one request, the cache that it belongs to.
    _owner: Option<Arc<Engine<K, V>>>,
}

pub(crate) enum Found<V> {
    Usable(V, Kept),
    /// It is to be given, and refreshed.
    Due(V, Kept),
    Nothing,
}

impl<K: Key, V: Value> Engine<K, V> {
    pub(crate) fn caching(registry: &Registry, name: &str, settings: CacheSettings) -> Self {
        Engine {
            store: (settings.scope == Scope::Process).then(|| store::new(&settings)),
            flights: Flights::new(SHARDS),
            meter: Meter::new(&registry.resource(name), "cache"),
            strain: Strain::new(registry, settings.pressure, [""; 0], settings.switch.as_deref()),
            settings,
            _owner: None,
        }
    }

    pub(crate) fn coalescing(resource: &Resource, settings: CoalesceSettings) -> Self {
        Engine {
            store: None,
            flights: Flights::new(SHARDS),
            settings: CacheSettings::default().wait(settings.wait).max_body(settings.max_body),
            meter: Meter::new(resource, "coalesce"),
            strain: Strain::default(),
            _owner: None,
        }
    }

    /// The engine that serves the running code: this one, or that of the inbound request.
    #[inline(always)]
    pub(crate) fn in_scope<'a>(self: &'a Arc<Self>) -> Option<Cow<'a, Arc<Self>>> {
        match self.settings.scope {
            Scope::Process => Some(Cow::Borrowed(self)),
            Scope::Request => self.for_request().map(Cow::Owned),
        }
    }

    fn for_request(self: &Arc<Self>) -> Option<Arc<Self>> {
        request_scope::local(self, || Engine {
            store: Some(store::new(&self.settings)),
            flights: Flights::new(1),
            settings: self.settings.clone(),
            meter: self.meter.clone(),
            strain: Strain::default(),
            _owner: Some(self.clone()),
        })
    }

    /// What can be given for `key` with no wait, if it is younger than `max_age`.
    #[inline(always)]
    pub(crate) fn look_up(&self, key: &K, max_age: Duration) -> Found<V> {
        let Some(Entry { value, life, .. }) = self.store.as_ref().and_then(|it| it.get(key)) else {
            return Found::Nothing;
        };
        if max_age == Duration::MAX && life.is_fresh() {
            return Found::Usable(value, self.serve(Kept { born: life.born, is_stale: false }));
        }
        self.look_closer(value, life, max_age)
    }

    fn look_closer(&self, value: V, life: Life, max_age: Duration) -> Found<V> {
        let now = Tick::now();
        let kept = Kept { born: life.born, is_stale: now >= life.fresh_until };
        let is_wanted = now.since(life.born) < max_age;
        // No caller can take the relief away by asking for a fresh answer.
        if (is_wanted && !kept.is_stale) || (now < life.strained_until && self.strain.holds()) {
            Found::Usable(value, self.serve(kept))
        } else if is_wanted && now < life.revalidating_until {
            Found::Due(value, self.serve(kept))
        } else {
            Found::Nothing
        }
    }

    /// What can be given for `key` now that its source has failed.
    #[cold]
    pub(crate) fn last_good(&self, key: &K, wishes: &Wishes) -> Option<(V, Kept)> {
        let (Entry { value, life, .. }, now) = (self.store.as_ref()?.get(key)?, Tick::now());
        let until = match wishes.stale_if_error {
            Some(longer) if life.failing_until != Tick::ZERO => {
                life.failing_until.min(life.fresh_until + longer)
            }
            _ => life.failing_until,
        };
        // The caller was to get the source's answer, so even a fresh one falls short.
        (now < until).then(|| (value, self.serve(Kept { born: life.born, is_stale: true })))
    }

    #[inline(always)]
    fn serve(&self, kept: Kept) -> Kept {
        if kept.is_stale {
            self.meter.count(Event::Stale);
            degraded::note(Degraded::Stale);
        } else {
            self.meter.count(Event::Hit);
        }
        kept
    }

    pub(crate) fn invalidate(&self, key: &K) {
        self.flights.outdate(key, || drop(self.store.as_ref().map(|store| store.remove(key))));
    }

    pub(crate) fn clear(&self) {
        self.flights.outdate_all(|| self.store.iter().for_each(Store::clear));
    }
}

impl<K, V> fmt::Debug for Engine<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.meter.fmt(f)
    }
}

/// A seat that keeps its engine, for a future that borrows nothing. It is given up on drop.
pub(crate) struct Booking<K, V> {
    engine: Arc<Engine<K, V>>,
    ticket: Option<Ticket<Landing<V>>>,
}

impl<K, V> Booking<K, V> {
    #[inline(always)]
    pub(crate) fn new(engine: &Arc<Engine<K, V>>, seat: Seat<'_, K, Landing<V>>) -> Self
    where
        K: Key,
    {
        Booking { ticket: Some(seat.into_ticket()), engine: engine.clone() }
    }

    /// The engine, and the seat unless it has been taken.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> (&Engine<K, V>, Option<Place<'_, K, V>>) {
        (&self.engine, self.ticket.take().map(|ticket| self.engine.flights.resume(ticket)))
    }

    /// Ends the flight that it leads, unless that has followers.
    #[inline(always)]
    pub(crate) fn land_alone(&mut self) -> bool
    where
        K: Key,
    {
        let followed = self.take().1.and_then(|seat| seat.land_alone(drop).err());
        self.ticket = followed.map(Seat::into_ticket);
        self.ticket.is_none()
    }
}

impl<K, V> Drop for Booking<K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.ticket.is_some() {
            drop(self.take());
        }
    }
}
