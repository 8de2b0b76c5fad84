//! A cache's state, and how its settings change.

mod look_up;

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::{Registry, Resource, request_scope};

use crate::flights::{Flights, Seat};
use crate::landing::Landing;
use crate::store::{Bounds, Store};
use crate::tuning::Tuning;
use crate::{Key, Scope, Value};
pub(crate) use look_up::Found;

pub(crate) type Place<'a, K, V> = Seat<'a, K, Landing<V>>;

const SHARDS: usize = 64;

pub(crate) struct Engine<K, V> {
    pub(crate) store: Store<K, V>,
    pub(crate) flights: Flights<K, Landing<V>>,
    /// These two repeat what a hit needs of the tuning.
    ttl: AtomicU64,
    is_per_request: AtomicBool,
    /// Each is made at its first use, so that no stage shows that has never been on.
    cache_meter: OnceLock<Meter>,
    coalesce_meter: OnceLock<Meter>,
    resource: Resource,
    /// Only a `Cache` has one, for the pressure and switches that its settings may come to name.
    pub(crate) registry: Option<Registry>,
    role: Role<K, V>,
}

enum Role<K, V> {
    Whole {
        tuning: Live<Tuning>,
        updating: Mutex<()>,
    },
    /// The engine of one request, and the cache that it belongs to.
    Part(Arc<Engine<K, V>>),
}

impl<K: Key, V: Value> Engine<K, V> {
    pub(crate) fn new(resource: Resource, registry: Option<Registry>, tuning: Tuning) -> Arc<Self> {
        let engine = Engine {
            store: Store::new(tuning.bounds()),
            flights: Flights::new(SHARDS),
            ttl: tuning.spans.fresh.into(),
            is_per_request: (tuning.scope == Some(Scope::Request)).into(),
            cache_meter: OnceLock::new(),
            coalesce_meter: OnceLock::new(),
            resource,
            registry,
            role: Role::Whole { tuning: Live::new(tuning), updating: Mutex::new(()) },
        };
        engine.meter();
        Arc::new(engine)
    }

    #[inline]
    pub(crate) fn tuning(&self) -> Shared<Tuning> {
        match &self.role {
            Role::Whole { tuning, .. } => tuning.load(),
            Role::Part(owner) => owner.tuning(),
        }
    }

    pub(crate) fn retune(&self, new: Tuning) {
        let Role::Whole { tuning, updating } = &self.role else { return };
        let (_updating, old) = (updating.lock(), tuning.load());
        let rebound = || {
            self.store.rebound(new.bounds());
            self.is_per_request.store(new.scope == Some(Scope::Request), Relaxed);
        };
        if new.scope != old.scope {
            self.flights.outdate_all(rebound);
        } else if new.bounds() != old.bounds() {
            self.flights.hold_all(rebound);
        } else if new.settings == old.settings {
            return;
        }
        self.ttl.store(new.spans.fresh, Relaxed);
        tuning.set(new);
    }

    /// The meter of the stage that it is now.
    #[inline]
    pub(crate) fn meter(&self) -> &Meter {
        if self.store.is_open() || self.is_per_request.load(Relaxed) {
            return self.cache_meter();
        }
        self.coalesce_meter.get_or_init(|| Meter::new(&self.resource, "coalesce"))
    }

    #[inline(always)]
    fn cache_meter(&self) -> &Meter {
        self.cache_meter.get_or_init(|| Meter::new(&self.resource, "cache"))
    }

    /// The engine that serves the running code: this one, or that of the inbound request.
    #[inline(always)]
    pub(crate) fn in_scope<'a>(self: &'a Arc<Self>) -> Option<Cow<'a, Arc<Self>>> {
        match self.is_per_request.load(Relaxed) {
            false => Some(Cow::Borrowed(self)),
            true => self.for_request().map(Cow::Owned),
        }
    }

    fn for_request(self: &Arc<Self>) -> Option<Arc<Self>> {
        request_scope::local(self, || Engine {
            store: Store::new(Some(Bounds::of(&self.tuning().settings, Scope::Request))),
            flights: Flights::new(1),
            ttl: u64::MAX.into(),
            is_per_request: false.into(),
            cache_meter: self.cache_meter().clone().into(),
            coalesce_meter: OnceLock::new(),
            resource: self.resource.clone(),
            registry: None,
            role: Role::Part(self.clone()),
        })
    }

    fn scope(&self) -> Scope {
        if matches!(self.role, Role::Part(_)) { Scope::Request } else { Scope::Process }
    }

    pub(crate) fn invalidate(&self, key: &K) {
        self.flights.outdate(key, || self.store.remove(key));
    }

    pub(crate) fn clear(&self) {
        self.flights.outdate_all(|| self.store.clear());
    }
}

impl<K, V> fmt::Debug for Engine<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.resource.name())
    }
}
