//! Each pattern's handle as a stage.

use seawall_breaker::{Breaker, BreakerSettings, KeyedBreaker};
use seawall_bulkhead::{Bulkhead, BulkheadSettings};
use seawall_cache::{CacheSettings, CoalesceSettings};
use seawall_chaos::{Chaos, ChaosSettings, OptIn};
use seawall_core::SettingError;
use seawall_core::key::NoKeys;
use seawall_fallback::{Fallback, FallbackSettings};
use seawall_hedge::{Hedge, HedgeSettings};
use seawall_http::{Priorities, PrioritySettings};
use seawall_mark::{MarkSettings, Marks};
use seawall_probe::{Probe, ProbeSettings};
use seawall_rate_limit::{AccessList, AccessSettings, RateLimit, RateLimitSettings, Sharing};
use seawall_retry::{Retry, RetrySettings};
use seawall_shed::{Shed, ShedSettings, Throttle, ThrottleSettings};
use seawall_timeout::{Deadline, DeadlineSettings, Timeout, TimeoutSettings};

use super::{Stage, Step};
use crate::edition::Edition;
use crate::{ClientRules, HttpCache};

macro_rules! stages {
    ($($stage:ty: $settings:ty = $create:path $(, $keys:expr)? $(=> $turn_off:ident)?;)*) => {$(
        impl Stage for $stage {
            type Settings = $settings;

            fn create(Step { resource, .. }: Step<'_>, settings: $settings) -> Result<Self, SettingError> {
                $create(resource, settings $(, $keys)?)
            }

            fn change(&self, settings: $settings) -> Result<Self, SettingError> {
                self.update(settings).map(|()| self.clone())
            }

            $(fn turn_off(&self) {
                self.$turn_off();
            })?
        }
    )*};
}

stages! {
    Breaker: BreakerSettings = Breaker::new => stand_down;
    Bulkhead: BulkheadSettings = Bulkhead::new => stand_down;
    Deadline: DeadlineSettings = Deadline::new;
    Hedge: HedgeSettings = Hedge::new;
    KeyedBreaker<()>: BreakerSettings = KeyedBreaker::new, () => stand_down;
    Marks: MarkSettings = Marks::new, NoKeys;
    Retry: RetrySettings = Retry::new;
    Shed<()>: ShedSettings = Shed::keyed, () => stand_down;
    Throttle: ThrottleSettings = Throttle::new;
    Timeout: TimeoutSettings = Timeout::new;
}

impl Stage for AccessList<()> {
    type Settings = AccessSettings;

    fn create(step: Step<'_>, settings: AccessSettings) -> Result<Self, SettingError> {
        AccessList::new(step.resource, AccessSettings::default(), ())?.next_edition(settings)
    }

    fn change(&self, settings: AccessSettings) -> Result<Self, SettingError> {
        self.next_edition(settings)
    }
}

impl Stage for Priorities {
    type Settings = PrioritySettings;

    fn create(_: Step<'_>, settings: PrioritySettings) -> Result<Self, SettingError> {
        Priorities::new(settings)
    }

    fn change(&self, settings: PrioritySettings) -> Result<Self, SettingError> {
        self.update(settings).map(|()| self.clone())
    }
}

impl Stage for Chaos<()> {
    type Settings = (OptIn, Vec<ChaosSettings>);

    fn create(
        Step { resource, .. }: Step<'_>,
        (opt_in, faults): Self::Settings,
    ) -> Result<Self, SettingError> {
        Chaos::keyed(opt_in, resource, faults, ())
    }

    fn change(&self, (_, faults): Self::Settings) -> Result<Self, SettingError> {
        self.update(faults).map(|()| self.clone())
    }
}

impl Stage for Fallback<()> {
    type Settings = FallbackSettings;

    fn create(
        Step { resource, .. }: Step<'_>,
        settings: FallbackSettings,
    ) -> Result<Self, SettingError> {
        Fallback::new(resource, ()).with_settings(settings)
    }

    fn change(&self, settings: FallbackSettings) -> Result<Self, SettingError> {
        self.update(settings).map(|()| self.clone())
    }
}

impl Stage for Probe {
    type Settings = (ProbeSettings, Option<Breaker>);

    fn create(
        Step { resource, .. }: Step<'_>,
        (settings, breaker): Self::Settings,
    ) -> Result<Self, SettingError> {
        Probe::new(resource, settings, breaker)
    }

    fn change(&self, (settings, breaker): Self::Settings) -> Result<Self, SettingError> {
        self.steer(breaker);
        self.update(settings).map(|()| self.clone())
    }
}

/// How a client reuses answers.
pub(crate) enum Reuse {
    Cache(CacheSettings),
    Coalesce(CoalesceSettings),
}

impl Reuse {
    pub(crate) fn of(rules: &ClientRules) -> Option<Reuse> {
        let coalesce = || rules.coalesce.clone().map(Reuse::Coalesce);
        rules.cache.clone().map(Reuse::Cache).or_else(coalesce)
    }
}

impl Stage for HttpCache {
    type Settings = Reuse;

    fn create(
        Step { registry, resource, .. }: Step<'_>,
        reuse: Reuse,
    ) -> Result<Self, SettingError> {
        match reuse {
            Reuse::Cache(settings) => HttpCache::new(registry, resource.name(), settings),
            Reuse::Coalesce(settings) => HttpCache::coalescing(registry, resource.name(), settings),
        }
    }

    fn change(&self, reuse: Reuse) -> Result<Self, SettingError> {
        match reuse {
            Reuse::Cache(settings) => self.update(settings)?,
            Reuse::Coalesce(settings) => self.coalesce_only(settings)?,
        }
        Ok(self.clone())
    }

    /// Writes will pass it by, so what it holds would be outdated when it is next on.
    fn turn_off(&self) {
        self.clear();
    }
}

/// Rate limits, with what they take from outside their own list.
pub(crate) struct Limits {
    list: Vec<RateLimitSettings>,
    ipv6_prefix: u32,
    sharing: Option<Sharing>,
}

impl Limits {
    /// `None` if there are none.
    pub(crate) fn of(
        list: Vec<RateLimitSettings>,
        ipv6_prefix: u32,
        edition: &Edition,
    ) -> Option<Limits> {
        (!list.is_empty()).then(|| Limits { list, ipv6_prefix, sharing: edition.sharing.clone() })
    }
}

impl Stage for RateLimit<()> {
    type Settings = Limits;

    fn create(Step { resource, .. }: Step<'_>, it: Limits) -> Result<Self, SettingError> {
        RateLimit::new_with(resource, it.list, (), it.ipv6_prefix, it.sharing.as_ref())
    }

    fn change(&self, it: Limits) -> Result<Self, SettingError> {
        self.update_with(it.list, it.ipv6_prefix, it.sharing.as_ref()).map(|()| self.clone())
    }

    fn turn_off(&self) {
        self.stand_down();
    }
}
