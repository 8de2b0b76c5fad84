//! The stages that let a request in, hold it or refuse it, in their order.

use http::Request;
use seawall_bulkhead::Bulkhead;
use seawall_chaos::Chaos;
use seawall_core::admit::{Admission, Each, Passage, Policy, Rare};
use seawall_core::shared::Shared;
use seawall_core::traffic::Traffic;
use seawall_http::HttpKeys;
use seawall_mark::Marks;
use seawall_rate_limit::{AccessList, ChargeHook, RateLimit};
use seawall_shed::Shed;
use seawall_switch::Switched;

use super::chains::Fitted;
use super::routes::{Matched, RouteChain};
use super::{Handle, Stages};
use crate::stage::Slot;

pub(super) type Chain = (
    (Traffic, ((Option<Switched<HttpKeys>>, AccessList<HttpKeys>), Rare<Screening>)),
    (Option<Shed<HttpKeys>>, Rare<(Option<Bulkhead>, Option<Chaos<HttpKeys>>)>),
);
type Screening = ((Option<RateLimit<HttpKeys>>, Option<Marks<HttpKeys>>), Rare<Each<RouteChain>>);

/// Their state, whatever the keys and the routes are.
#[derive(Debug)]
pub(crate) struct Gates {
    pub(super) traffic: Traffic,
    pub(super) switched: Option<Switched<()>>,
    pub(super) access: AccessList<()>,
    pub(super) rate_limit: Slot<RateLimit<()>>,
    pub(crate) marks: Slot<Marks>,
    pub(super) shed: Slot<Shed<()>>,
    pub(super) bulkhead: Slot<Bulkhead>,
    pub(super) chaos: Slot<Chaos<()>>,
}

impl Gates {
    pub(super) fn chain(
        &self,
        keys: &HttpKeys,
        hook: Option<&ChargeHook>,
        routes: Option<Each<RouteChain>>,
    ) -> Chain {
        let switched = self.switched.as_ref().map(|switched| switched.with_keys(keys.clone()));
        let rate_limit =
            self.rate_limit.get().map(|it| it.with_keys(keys.clone()).with_hook(hook.cloned()));
        let marks = self.marks.get().map(|marks| marks.with_keys(keys.clone()));
        let screens = rate_limit.is_some() || marks.is_some() || routes.is_some();
        let screening = screens.then_some(((rate_limit, marks), Rare(routes)));
        let shed = self.shed.get().map(|shed| shed.with_keys(keys.clone()));
        let bulkhead = self.bulkhead.get().cloned();
        let chaos = self.chaos.get().map(|chaos| chaos.with_keys(keys.clone()));
        let innermost = (bulkhead.is_some() || chaos.is_some()).then_some((bulkhead, chaos));
        let access = self.access.with_keys(keys.clone());
        ((self.traffic.clone(), ((switched, access), Rare(screening))), (shed, Rare(innermost)))
    }
}

/// The chain for one request, as a policy.
#[derive(Debug)]
pub struct Admissions {
    stages: Shared<Stages>,
    pub(super) routes: Matched,
    fitted: Option<Fitted>,
}

impl Admissions {
    #[inline(never)]
    pub(super) fn of<B>(request: &Request<B>, handle: &Handle, stages: &Shared<Stages>) -> Self {
        Admissions {
            fitted: handle.tailored.as_ref().map(|it| it.fitted(handle, stages)),
            routes: stages.routes.of(request),
            stages: stages.clone(),
        }
    }
}

impl Clone for Admissions {
    fn clone(&self) -> Admissions {
        let fitted = self.fitted.as_deref().cloned().map(Fitted::from_inner);
        Admissions { stages: self.stages.clone(), routes: self.routes.clone(), fitted }
    }
}

impl<B> Policy<Request<B>> for Admissions {
    type Permit = <Chain as Policy<Request<B>>>::Permit;
    type Wait = <Chain as Policy<Request<B>>>::Wait;

    fn admit(&self, request: &Request<B>) -> Admission<Self::Permit, Self::Wait> {
        Admission::of(self, request)
    }

    #[inline(never)]
    fn admit_to(
        &self,
        request: &Request<B>,
        place: &mut Option<Self::Permit>,
    ) -> Passage<Self::Wait> {
        let tailored = self.fitted.as_ref().and_then(|it| it.as_deref());
        let chains = tailored.map_or(&self.stages.chains, |(_, chains)| chains);
        chains.with(&self.stages, &self.routes, |chain| chain.admit_to(request, place))
    }
}
