//! The stages that HTTP requests and functions both go through, and their order.

use std::sync::Arc;
use std::time::Duration;

use seawall_chaos::Chaos;
use seawall_core::admit::AdmitService;
use seawall_core::dispatch::Dispatch;
use seawall_core::key::{IPV6_PREFIX, NoKeys};
use seawall_core::protocol::{Deadlines, Protocol, Replay};
use seawall_core::traffic::Traffic;
use seawall_core::{BoxError, PathPattern, SettingError, Side, shareable};
use seawall_fallback::Fallback;
use seawall_hedge::{Hedge, HedgeLayer, HedgeService};
use seawall_http::{HttpKeys, Pages};
use seawall_retry::{Retry, RetryService};
use seawall_switch::Switched;
use seawall_timeout::attempt::TimeoutService;
use seawall_timeout::deadline::DeadlineService;
use seawall_timeout::{Deadline, Timeout};
use tower_layer::Layer;
use tower_service::Service;

use super::admissions::{Admissions, Gates};
use crate::HttpCache;
use crate::running::Stack;
use crate::stage::{Limits, Reuse, Slot, Step, kept};

/// `S` inside the stages that most calls need, for the protocol `P` and the admissions `A`.
pub(super) type Usual<P, A, S> = DeadlineService<P, RetryService<P, Attempt<P, A, S>>>;

/// The same with a hedge, and with chaos for the keys `K`.
pub(super) type Full<P, A, K, S> = DeadlineService<
    P,
    RetryService<P, HedgeService<P, Attempt<P, A, AdmitService<Option<Chaos<K>>, P, S>>>>,
>;

pub(super) type Attempt<P, A, S> = AdmitService<A, P, TimeoutService<P, S>>;

/// One protocol, as each stage needs it.
pub(super) struct Protocols<'a, P> {
    pub(super) plain: &'a P,
    /// For the retry and the hedge, which alone ask what is idempotent.
    pub(super) replay: P,
    /// For the rate limit, which alone reads quotas.
    pub(super) admit: P,
}

#[derive(Debug)]
pub(crate) struct Stages {
    pub(super) keys: HttpKeys,
    pub(super) idempotent: Vec<PathPattern>,
    pub(super) fallback: Fallback<()>,
    pub(super) pages: Option<Arc<Pages>>,
    pub(super) cache: Slot<HttpCache>,
    pub(super) total: Option<Duration>,
    deadline: Deadline,
    retry: Retry,
    hedge: Slot<Hedge>,
    pub(crate) gates: Gates,
    pub(super) for_http: Admissions<HttpKeys>,
    pub(super) for_functions: Admissions<NoKeys>,
    timeout: Timeout,
    chaos: Slot<Chaos<()>>,
}

shareable!(Stages);

impl Stack for Stages {
    const SIDE: Side = Side::Client;

    fn new(before: Option<&Stages>, step: Step<'_>) -> Result<Stages, SettingError> {
        let Step { registry, resource, edition, .. } = step;
        let rules = edition.rules.client_rules(resource.name());
        resource.set_critical_by_rules(rules.critical);

        let old = before.map(|it| &it.gates);
        let breakers = kept!(old.breakers).next(step, rules.breaker.clone())?;
        let steered = (rules.probe.clone(), breakers.single().cloned());
        let limits = Limits::of(rules.effective_rate_limit(), IPV6_PREFIX, edition);
        let gates = Gates {
            switched: rules.switch.as_ref().map(|name| Switched::new(registry.switch(name))),
            marks: kept!(old.marks).next(step, rules.mark.clone())?,
            probe: step.tuned(old.map(|it| &it.probe), steered)?,
            breakers,
            throttle: kept!(old.throttle).next(step, rules.throttle.clone())?,
            rate_limit: kept!(old.rate_limit).next(step, limits)?,
            shed: kept!(old.shed).next(step, rules.shed.clone())?,
            bulkhead: kept!(old.bulkhead).next(step, rules.bulkhead.clone())?,
            traffic: old.map_or_else(|| Traffic::new(resource), |it| it.traffic.clone()),
        };

        let (deadline, keys) =
            (rules.deadline(), before.map(|it| it.keys.clone()).unwrap_or_default());
        let retry = match before.filter(|_| rules.retry.is_none()) {
            // With other settings, the budget would lose what it has saved.
            Some(before) => before.retry.settings().attempts(1),
            None => rules.effective_retry(),
        };
        Ok(Stages {
            fallback: step.tuned(before.map(|it| &it.fallback), rules.fallback_limits.clone())?,
            pages: edition.pages(Side::Client, resource.name()),
            cache: kept!(before.cache).next(step, Reuse::of(&rules))?,
            total: deadline.total.filter(|_| !deadline.observe_only),
            deadline: step.tuned(before.map(|it| &it.deadline), deadline)?,
            retry: step.tuned(before.map(|it| &it.retry), retry)?,
            hedge: kept!(before.hedge).next(step, rules.hedge.clone())?,
            for_http: gates.with_keys(HttpKeys::clone(&keys)),
            for_functions: gates.with_keys(NoKeys),
            timeout: step.tuned(before.map(|it| &it.timeout), rules.attempt_timeout())?,
            chaos: kept!(before.chaos).next(step, step.allowed(&rules.chaos))?,
            idempotent: rules.idempotent,
            gates,
            keys,
        })
    }

    fn end(&self) {
        self.gates.rate_limit.turn_off();
        self.cache.turn_off();
    }
}

impl Stages {
    /// Whether [`usual`](Self::usual) leaves out nothing that is on.
    #[inline(always)]
    pub(super) fn is_usual(&self) -> bool {
        self.hedge.get().is_none() && self.chaos.get().is_none()
    }

    /// Makes a call on the usual way. No stage is built only to be cloned.
    #[inline(always)]
    pub(super) fn usual<P, A, S, Req, Res>(
        &self,
        inner: S,
        Protocols { plain, replay, admit }: Protocols<'_, P>,
        admissions: A,
        request: Req,
    ) -> <Usual<P, A, S> as Service<Req>>::Future
    where
        Attempt<P, A, S>: Service<Req, Response = Res, Error = BoxError> + Clone,
        P: Replay<Req, Res> + Protocol<P::Peeked> + Deadlines<Req>,
    {
        let attempt = self.attempt(inner, plain, admit, admissions);
        self.deadline.layer(plain.clone()).call_once(
            request,
            #[inline(always)]
            |request| Dispatch::Called {
                future: self.retry.layer(replay).call_once(attempt, request),
            },
        )
    }

    #[inline(always)]
    fn attempt<P: Clone, A, S>(
        &self,
        inner: S,
        plain: &P,
        admit: P,
        admissions: A,
    ) -> Attempt<P, A, S> {
        AdmitService::new(admissions, admit, self.timeout.around(plain.clone(), inner))
    }

    pub(super) fn full<P: Clone, A, K, S>(
        &self,
        inner: S,
        Protocols { plain, replay, admit }: Protocols<'_, P>,
        (admissions, keys): (A, K),
    ) -> Full<P, A, K, S> {
        let inner =
            AdmitService::new(self.chaos.get().map(|it| it.with_keys(keys)), plain.clone(), inner);
        let attempt = self.attempt(inner, plain, admit, admissions);
        let hedge = self.hedge.get().map_or(HedgeLayer::off(), |it| it.layer(replay.clone()));
        self.deadline.around(plain.clone(), self.retry.around(replay, hedge.layer(attempt)))
    }
}
