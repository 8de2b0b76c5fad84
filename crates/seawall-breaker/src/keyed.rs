//! One breaker for each key, such as each host behind one HTTP client.

use std::sync::Arc;

use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy};
use seawall_core::key::{KeyBy, Keys};
use seawall_core::key_map::{KeyMap, Worth};
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Resource, SettingError, Signal, Status};

use crate::circuit::Circuit;
use crate::{Breaker, BreakerPermit, BreakerSettings};

/// The layer of a [`KeyedBreaker`], for the protocol `P`.
pub type KeyedBreakerLayer<K, P> = AdmitLayer<KeyedBreaker<K>, P>;

/// A bounded set of breakers, chosen by the key that `K` finds in each request. While any is open,
/// the resource is degraded.
///
/// ```
/// use seawall_breaker::{BreakerSettings, KeyedBreaker};
/// use seawall_core::Plain;
///
/// struct Delivery { host: String }
/// let by_host = |delivery: &Delivery| Some(delivery.host.clone());
/// let layer = KeyedBreaker::new("webhooks", BreakerSettings::default(), by_host)?.layer(Plain::new());
/// # Ok::<(), seawall_core::SettingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct KeyedBreaker<K> {
    table: Arc<Table>,
    keys: K,
}

#[derive(Debug)]
struct Table {
    breakers: KeyMap<Entry>,
    by: KeyBy,
    settings: Arc<BreakerSettings>,
    meter: Meter,
}

#[derive(Debug)]
struct Entry {
    breaker: Breaker,
    signal: Arc<Signal>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.signal.set(Status::healthy());
    }
}

impl<K> KeyedBreaker<K> {
    /// Breakers that report as `resource`. Unless `settings.key` says otherwise, `keys` is asked
    /// for the host.
    pub fn new(
        resource: impl Into<Resource>,
        mut settings: BreakerSettings,
        keys: K,
    ) -> Result<KeyedBreaker<K>, SettingError> {
        settings.validate()?;
        let by = settings.key.get_or_insert(KeyBy::Host).clone();
        let meter = Meter::new(&resource.into(), "breaker").observe_only(settings.observe_only);
        let breakers = KeyMap::new(settings.max_keys as usize, meter.clone());
        let table = Arc::new(Table { breakers, by, settings: settings.into(), meter });
        Ok(KeyedBreaker { table, keys })
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> KeyedBreakerLayer<K, P>
    where
        K: Clone,
    {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// The same breakers, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> KeyedBreaker<L> {
        KeyedBreaker { table: self.table.clone(), keys }
    }

    /// The breaker that `request` goes through.
    pub fn breaker_for<Req>(&self, request: &Req) -> Breaker
    where
        K: Keys<Req>,
    {
        let Table { breakers, by, settings, meter } = &*self.table;
        let create = || {
            let signal = Arc::new(meter.resource().signal().lasting());
            let circuit = Circuit::new(settings.clone(), meter.clone(), signal.clone());
            Entry { breaker: Breaker(Shared::new(circuit)), signal }
        };
        let worth = |entry: &Entry| match entry.breaker.0.shut_until() {
            Some(until) if Tick::now() < until => Worth::Pinned,
            _ => Worth::Active(entry.breaker.0.successes.latest().0.0),
        };
        let mut key = breakers.key_of(&self.keys, request, by);
        breakers.with(&mut key, create, worth, |entry| entry.breaker.clone())
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for KeyedBreaker<K> {
    type Permit = BreakerPermit;
    type Wait = NoWait<BreakerPermit>;

    fn admit(&self, request: &Req) -> Admission<BreakerPermit, Self::Wait> {
        self.breaker_for(request).admit(request)
    }
}
