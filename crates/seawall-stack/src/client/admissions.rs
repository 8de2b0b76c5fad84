//! The stages that let an attempt in, hold it or refuse it, in their order.

use seawall_bulkhead::Bulkhead;
use seawall_core::admit::{Admission, Passage, Policy, Rare};
use seawall_core::key::NoKeys;
use seawall_core::shareable;
use seawall_core::shared::{Shareable, Shared};
use seawall_core::traffic::Traffic;
use seawall_http::HttpKeys;
use seawall_mark::Marks;
use seawall_probe::Probe;
use seawall_rate_limit::RateLimit;
use seawall_shed::{Shed, Throttle};
use seawall_switch::Switched;

use crate::breakers::{BreakerSlots, Breakers};
use crate::stage::Slot;

type Chain<K> = (
    ((Rare<(Option<Switched>, Option<Marks<K>>)>, Probe), Breakers<K>),
    (Rare<Limiting<K>>, (Option<Bulkhead>, Traffic)),
);
type Limiting<K> = ((Option<Throttle>, Option<RateLimit<K>>), Option<Shed<K>>);

/// Their state, whatever the requests are.
#[derive(Debug)]
pub(crate) struct Gates {
    pub(super) switched: Option<Switched>,
    pub(crate) marks: Slot<Marks>,
    pub(super) probe: Probe,
    pub(super) breakers: BreakerSlots,
    pub(super) throttle: Slot<Throttle>,
    pub(super) rate_limit: Slot<RateLimit<()>>,
    pub(super) shed: Slot<Shed<()>>,
    pub(super) bulkhead: Slot<Bulkhead>,
    pub(super) traffic: Traffic,
}

impl Gates {
    /// Whether any stage that is on may look for a key in a request.
    #[cfg(feature = "reqwest")]
    #[inline]
    pub(super) fn have_keys(&self) -> bool {
        let Gates { marks, breakers, rate_limit, shed, .. } = self;
        marks.get().is_some()
            || breakers.are_keyed()
            || rate_limit.get().is_some()
            || shed.get().is_some()
    }

    pub(super) fn with_keys<K: Clone>(&self, keys: K) -> Admissions<K>
    where
        Chained<K>: Shareable,
    {
        let marks = self.marks.get().map(|marks| marks.with_keys(keys.clone()));
        let screening =
            (self.switched.is_some() || marks.is_some()).then(|| (self.switched.clone(), marks));
        let throttle = self.throttle.get().cloned();
        let rate_limit = self.rate_limit.get().map(|limit| limit.with_keys(keys.clone()));
        let shed = self.shed.get().map(|shed| shed.with_keys(keys.clone()));
        let limits = throttle.is_some() || rate_limit.is_some() || shed.is_some();
        Admissions(Shared::new(Chained((
            ((Rare(screening), self.probe.clone()), self.breakers.with_keys(keys)),
            (
                Rare(limits.then_some(((throttle, rate_limit), shed))),
                (self.bulkhead.get().cloned(), self.traffic.clone()),
            ),
        ))))
    }
}

#[derive(Debug)]
pub struct Chained<K>(Chain<K>);

shareable!(Chained<HttpKeys>);
shareable!(Chained<NoKeys>);

/// All of them for the keys `K`, behind the one reference that a retry has to keep.
#[derive(Clone, Debug)]
pub struct Admissions<K>(Shared<Chained<K>>)
where
    Chained<K>: Shareable;

impl<K: Clone, Req> Policy<Req> for Admissions<K>
where
    Chained<K>: Shareable,
    Chain<K>: Policy<Req>,
{
    type Permit = <Chain<K> as Policy<Req>>::Permit;
    type Wait = <Chain<K> as Policy<Req>>::Wait;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<Self::Permit, Self::Wait> {
        Admission::of(self, request)
    }

    #[inline(always)]
    fn admit_to(&self, request: &Req, place: &mut Option<Self::Permit>) -> Passage<Self::Wait> {
        self.0.0.admit_to(request, place)
    }
}
