use seawall_core::shared::Shared;
use seawall_core::time::Tick;

use crate::claim::{Claim, Obstacle};
use crate::limit::Limit;
use crate::shared::Leased;
use crate::update::State;
use crate::usage::Demand;
use crate::{ChargeHook, Quota};

/// The limits that a call began under, and who is told of its charges.
#[derive(Debug)]
pub(crate) struct Limits {
    pub(crate) state: Shared<State>,
    pub(crate) hook: Option<ChargeHook>,
}

impl Limits {
    #[inline]
    pub(crate) fn of(&self, claim: &Claim) -> &Limit {
        &self.state.limits[claim.index]
    }

    /// The whole quota, as it is now.
    #[inline(always)]
    pub(crate) fn quota(&self, claim: &Claim) -> Quota {
        self.of(claim).ledger.quota_of(claim.key)
    }

    /// The part of it that this process keeps by itself.
    #[inline(always)]
    pub(crate) fn local_quota(&self, claim: &Claim) -> Quota {
        match &claim.leases {
            None => self.quota(claim),
            Some(leases) => leases.local_part(self.quota(claim)),
        }
    }

    /// Has the store decide on a shared claim's tokens. False if that is left to this process.
    #[inline(never)]
    pub(crate) fn lease(
        &self,
        claim: &mut Claim,
        cost: u32,
        now: Tick,
        asks_store: bool,
    ) -> Result<bool, Obstacle> {
        let Some(leases) = &claim.leases else { return Ok(false) };
        claim.held.leased = match leases.take(claim, self.quota(claim), cost, now, asks_store) {
            Leased::Local => return Ok(false),
            Leased::Refused(until) => return Err(Obstacle::Until(until)),
            Leased::Pending(fetch) => return Err(Obstacle::Fetch(fetch)),
            Leased::Granted => true,
            Leased::Waived => false,
        };
        // Counted here too, so that an outage does not hand out a fresh quota.
        let quota = Quota { concurrency: 0, ..self.local_quota(claim) };
        let demand = Demand { cost: cost.into(), now, latest: now };
        claim.held.tokens = self.of(claim).take(&mut claim.key.clone(), &quota, demand).ok();
        Ok(true)
    }
}
