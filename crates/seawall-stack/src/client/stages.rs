//! The stages that HTTP requests and functions both go through, and their order.

use seawall_bulkhead::Bulkhead;
use seawall_core::admit::{Admit, AdmitLayer};
use seawall_core::{Resource, SettingError};
use seawall_fallback::Fallback;
use seawall_http::HttpKeys;
use seawall_rate_limit::{RateLimit, Sharing};
use seawall_retry::{Retry, RetryService};
use seawall_shed::{Shed, Throttle};
use seawall_timeout::attempt::TimeoutService;
use seawall_timeout::deadline::DeadlineService;
use seawall_timeout::{Deadline, Timeout};
use tower_layer::Layer;

use super::breakers::Breakers;
use crate::ClientRules;

/// `S` inside the stages, for the protocol `P` and the keys `K`.
pub(super) type Staged<P, K, S> = DeadlineService<P, RetryService<P, Attempt<P, K, S>>>;

type Attempt<P, K, S> = Admit<Admissions<K>, P, TimeoutService<P, S>>;

type Admissions<K> =
    ((Breakers<K>, Option<Throttle>), (Option<RateLimit<K>>, (Option<Shed<K>>, Option<Bulkhead>)));

#[derive(Debug)]
pub(super) struct Stages {
    pub(super) resource: Resource,
    pub(super) keys: HttpKeys,
    pub(super) fallback: Fallback<()>,
    deadline: Deadline,
    retry: Retry,
    pub(super) breakers: Breakers<()>,
    pub(super) rate_limit: Option<RateLimit<()>>,
    throttle: Option<Throttle>,
    shed: Option<Shed<()>>,
    bulkhead: Option<Bulkhead>,
    timeout: Timeout,
}

impl Stages {
    pub(super) fn new(
        resource: Resource,
        rules: &ClientRules,
        sharing: Option<&Sharing>,
    ) -> Result<Stages, SettingError> {
        let rate_limit =
            || RateLimit::with_store(&resource, rules.effective_rate_limit(), (), sharing);
        Ok(Stages {
            keys: HttpKeys::default(),
            fallback: Fallback::new(&resource, ()),
            deadline: Deadline::new(&resource, rules.deadline())?,
            retry: Retry::new(&resource, rules.effective_retry())?,
            breakers: Breakers::new(&resource, rules.breaker.clone())?,
            rate_limit: (!rules.rate_limit.is_empty()).then(rate_limit).transpose()?,
            throttle: rules.throttle.clone().map(|it| Throttle::new(&resource, it)).transpose()?,
            shed: rules.shed.clone().map(|it| Shed::keyed(&resource, it, ())).transpose()?,
            bulkhead: rules.bulkhead.clone().map(|it| Bulkhead::new(&resource, it)).transpose()?,
            timeout: Timeout::new(&resource, rules.attempt_timeout())?,
            resource,
        })
    }

    /// `replay` is the protocol as the retry sees it, which alone needs to know what is idempotent.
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
        let admissions = (
            (self.breakers.with_keys(keys), self.throttle.clone()),
            (rate_limit, (shed, self.bulkhead.clone())),
        );
        (
            self.deadline.layer(protocol.clone()),
            self.retry.layer(replay),
            AdmitLayer::new(admissions, admit),
            self.timeout.layer(protocol.clone()),
        )
            .layer(inner)
    }
}
