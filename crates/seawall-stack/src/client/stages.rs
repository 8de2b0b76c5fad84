//! The stages that HTTP requests and functions both go through, and their order.

use std::time::Duration;

use seawall_bulkhead::Bulkhead;
use seawall_chaos::Chaos;
use seawall_core::admit::{Admit, AdmitLayer, Rare};
use seawall_core::key::NoKeys;
use seawall_core::{Registry, Resource, SettingError};
use seawall_fallback::Fallback;
use seawall_hedge::{Hedge, HedgeLayer, HedgeService};
use seawall_http::HttpKeys;
use seawall_mark::Marks;
use seawall_probe::Probe;
use seawall_rate_limit::{RateLimit, Sharing};
use seawall_retry::{Retry, RetryService};
use seawall_shed::{Shed, Throttle};
use seawall_switch::Switched;
use seawall_timeout::attempt::TimeoutService;
use seawall_timeout::deadline::DeadlineService;
use seawall_timeout::{Deadline, Timeout};
use tower_layer::Layer;

use super::breakers::Breakers;
use crate::{ClientRules, HttpCache};

/// `S` inside the stages, for the protocol `P` and the keys `K`.
pub(super) type Staged<P, K, S> =
    DeadlineService<P, RetryService<P, HedgeService<P, Attempt<P, K, S>>>>;

type Attempt<P, K, S> = Admit<Admissions<K>, P, TimeoutService<P, Admit<Option<Chaos<K>>, P, S>>>;

type Admissions<K> = (
    ((((Option<Switched>, Rare<Marks<K>>), Probe), Breakers<K>), Option<Throttle>),
    (Rare<RateLimit<K>>, (Rare<Shed<K>>, Option<Bulkhead>)),
);

#[derive(Debug)]
pub(super) struct Stages {
    pub(super) resource: Resource,
    pub(super) keys: HttpKeys,
    pub(super) fallback: Fallback<()>,
    pub(super) cache: Option<HttpCache>,
    pub(super) total: Option<Duration>,
    switched: Option<Switched>,
    deadline: Deadline,
    retry: Retry,
    hedge: Option<Hedge>,
    pub(super) breakers: Breakers<()>,
    pub(super) rate_limit: Option<RateLimit<()>>,
    throttle: Option<Throttle>,
    shed: Option<Shed<()>>,
    bulkhead: Option<Bulkhead>,
    timeout: Timeout,
    pub(super) marks: Option<Marks>,
    pub(super) probe: Probe,
    chaos: Option<Chaos<()>>,
}

impl Stages {
    pub(super) fn new(
        registry: &Registry,
        name: &str,
        rules: &ClientRules,
        sharing: Option<&Sharing>,
        chaos: Option<Chaos<()>>,
    ) -> Result<Stages, SettingError> {
        let resource = registry.resource(name);
        let cache = match (rules.cache.clone(), rules.coalesce.clone()) {
            (Some(settings), _) => Some(HttpCache::new(registry, name, settings)?),
            (None, settings) => {
                settings.map(|it| HttpCache::coalescing(registry, name, it)).transpose()?
            }
        };
        let breakers = Breakers::new(&resource, rules.breaker.clone())?;
        let deadline = rules.deadline();
        let rate_limit =
            || RateLimit::with_store(&resource, rules.effective_rate_limit(), (), sharing);
        Ok(Stages {
            keys: HttpKeys::default(),
            fallback: Fallback::new(&resource, ()).settings(rules.fallback_limits.clone())?,
            cache,
            total: deadline.total.filter(|_| !deadline.observe_only),
            switched: rules.switch.as_ref().map(|name| Switched::new(registry.switch(name))),
            deadline: Deadline::new(&resource, deadline)?,
            retry: Retry::new(&resource, rules.effective_retry())?,
            hedge: rules.hedge.clone().map(|it| Hedge::new(&resource, it)).transpose()?,
            probe: Probe::new(&resource, rules.probe.clone(), breakers.single().cloned())?,
            breakers,
            marks: rules.mark.clone().map(|it| Marks::new(&resource, it, NoKeys)).transpose()?,
            chaos,
            rate_limit: (!rules.rate_limit.is_empty()).then(rate_limit).transpose()?,
            throttle: rules.throttle.clone().map(|it| Throttle::new(&resource, it)).transpose()?,
            shed: rules.shed.clone().map(|it| Shed::keyed(&resource, it, ())).transpose()?,
            bulkhead: rules.bulkhead.clone().map(|it| Bulkhead::new(&resource, it)).transpose()?,
            timeout: Timeout::new(&resource, rules.attempt_timeout())?,
            resource,
        })
    }

    /// `replay` is the protocol for the retry and the hedge, which alone ask what is idempotent.
    /// `admit` is for the rate limit, which alone reads quotas.
    #[inline]
    pub(super) fn around<P: Clone, K: Clone, S>(
        &self,
        inner: S,
        protocol: &P,
        (replay, admit): (P, P),
        keys: K,
    ) -> Staged<P, K, S> {
        let rate_limit = self.rate_limit.as_ref().map(|limit| limit.with_keys(keys.clone()));
        let shed = self.shed.as_ref().map(|shed| shed.with_keys(keys.clone()));
        let hedge = self.hedge.as_ref().map_or(HedgeLayer::off(), |it| it.layer(replay.clone()));
        let chaos = self.chaos.as_ref().map(|chaos| chaos.with_keys(keys.clone()));
        let marks = self.marks.as_ref().map(|marks| marks.with_keys(keys.clone()));
        let admissions = (
            (
                (
                    ((self.switched.clone(), Rare(marks)), self.probe.clone()),
                    self.breakers.with_keys(keys),
                ),
                self.throttle.clone(),
            ),
            (Rare(rate_limit), (Rare(shed), self.bulkhead.clone())),
        );
        (
            self.deadline.layer(protocol.clone()),
            self.retry.layer(replay),
            hedge,
            AdmitLayer::new(admissions, admit),
            self.timeout.layer(protocol.clone()),
            AdmitLayer::new(chaos, protocol.clone()),
        )
            .layer(inner)
    }
}
