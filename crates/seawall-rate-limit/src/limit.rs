//! One limit, as one version of the settings has it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use seawall_core::key_map::Key;
use seawall_core::meter::Meter;
use seawall_core::time::Tick;
use seawall_core::{QuotaPolicy, Rejection, RejectionKind, Secret, Side};

use crate::ledger::Ledger;
use crate::quota::Overrides;
use crate::shared::Leases;
use crate::spelling::spelt;
use crate::usage::{Demand, Taken};
use crate::{Override, Quota, RateLimitSettings, Sharing};

#[derive(Debug)]
pub(crate) struct Limit {
    pub(crate) settings: RateLimitSettings,
    /// The numbers of this version. Calls that may wait ask the ledger, so as to see them change.
    quota: Quota,
    overrides: Arc<Overrides>,
    pub(crate) meter: Meter,
    pub(crate) ledger: Arc<Ledger>,
    /// Weak, as a version may linger, and so must hold no connection.
    pub(crate) leases: Weak<Leases>,
    pub(crate) name: Arc<str>,
    /// The quota that this process keeps by itself.
    local: Quota,
}

impl Limit {
    /// Takes over what has been spent of the `earlier` limit. The settings must be valid.
    pub(crate) fn new(
        settings: RateLimitSettings,
        earlier: Option<&Limit>,
        meter: &Meter,
        prefix: u32,
        sharing: Option<&Sharing>,
    ) -> (Limit, Option<Arc<Leases>>) {
        let numbers = |own: &Override| Quota::new(&settings, own).expect("they were validated");
        let quota = numbers(&Override::default());
        let earlier = earlier.filter(|it| it.settings.key.is_some() == settings.key.is_some());
        let leases = sharing.filter(|_| settings.shared).map(|sharing| {
            let earlier = earlier.and_then(|limit| limit.leases.upgrade());
            Leases::following(earlier, sharing, &settings, meter)
        });
        let mut limit = Limit {
            quota,
            overrides: Arc::default(),
            meter: meter.clone().observe_only(settings.observe_only),
            ledger: match earlier {
                Some(earlier) => earlier.ledger.clone(),
                None => Arc::new(Ledger::new(&settings, quota, meter)),
            },
            leases: leases.as_ref().map_or_else(Weak::new, Arc::downgrade),
            name: settings.name.as_deref().unwrap_or("default").into(),
            local: leases.as_ref().map_or(quota, |leases| leases.local_part(quota)),
            settings: settings.clone(),
        };
        let own = |(key, own): (&Secret, _)| {
            (limit.key(spelt(key.expose(), settings.key.as_ref(), prefix).as_bytes()), numbers(own))
        };
        limit.overrides = Arc::new(settings.overrides.iter().map(own).collect());
        let local = (&earlier.unwrap_or(&limit).local, &limit.local);
        limit.ledger.set_numbers(quota, local, limit.overrides.clone(), settings.capacity());
        (limit, leases)
    }

    #[inline]
    pub(crate) fn obeys(&self) -> bool {
        self.settings.obey == Some(true)
    }

    /// Whether any key's calls hold a place.
    pub(crate) fn has_places(&self) -> bool {
        self.overrides.values().chain([&self.quota]).any(|quota| quota.concurrency > 0)
    }

    #[inline(always)]
    pub(crate) fn quota_of(&self, key: Option<Key>) -> &Quota {
        let key = key.filter(|_| !self.overrides.is_empty());
        key.and_then(|key| self.overrides.get(&key)).unwrap_or(&self.quota)
    }

    /// See [`Ledger::take`].
    #[inline(always)]
    pub(crate) fn take(&self, key: &mut Option<Key>, quota: &Quota, demand: Demand) -> Taken {
        self.ledger.take(key, quota, self.settings.shared, demand)
    }

    /// Refuses a request without a key, unless the limit only observes.
    #[cold]
    pub(crate) fn denial(&self) -> Option<Rejection> {
        self.meter.enforce(self.meter.rejection(RejectionKind::Denied))
    }

    /// Refuses a call whose tokens come at `until`, unless the limit only observes.
    #[cold]
    pub(crate) fn refusal(&self, quota: &Quota, until: Tick, now: Tick) -> Option<Rejection> {
        // `time_left` would read the clock a second time.
        let wait = (until != Tick::NEVER).then(|| until.since(now));
        let rejection = self.meter.rejection(RejectionKind::RateLimited).with_retry_after(wait);
        // A client's quota with a dependency is no business of our own callers.
        let is_callers = self.meter.resource().side() == Side::Server;
        self.meter.enforce(if is_callers {
            rejection.with_policy(self.published(quota).into())
        } else {
            rejection
        })
    }

    /// What a refused caller is told of this limit.
    fn published(&self, quota: &Quota) -> QuotaPolicy {
        let (count, window) = match quota.count {
            0 => (quota.concurrency, None),
            count => (count, Some(Duration::from_nanos(quota.period))),
        };
        QuotaPolicy::new(self.name.clone(), count, window)
    }
}
