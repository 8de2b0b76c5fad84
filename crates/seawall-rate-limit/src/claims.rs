//! One call's claims on all its limits, from the first that is taken until the call ends.

use std::time::Duration;

use seawall_core::meter::Event;
use seawall_core::time::Tick;
use smallvec::SmallVec;

use crate::claim::{Claim, Held, Obstacle};
use crate::limits::Limits;
use crate::permit::Holding;
use crate::usage::Demand;
use crate::{ChargeKind, RatePermit};

/// On drop, it gives back whatever its claims still hold.
#[derive(Debug)]
pub(crate) struct Claims {
    pub(crate) limits: Limits,
    pub(crate) list: SmallVec<[Claim; 2]>,
    pub(crate) cost: u32,
}

impl Claims {
    pub(crate) fn store_timeout(&self) -> Duration {
        self.list
            .iter()
            .find_map(|claim| Some(claim.leases.as_ref()?.timeout()))
            .unwrap_or_default()
    }

    /// Takes one claim, for a start no later than `latest`.
    pub(crate) fn take(
        &mut self,
        position: usize,
        now: Tick,
        latest: Tick,
        asks_store: bool,
    ) -> Result<Tick, Obstacle> {
        let (limits, claim) = (&self.limits, &mut self.list[position]);
        let mut demand = Demand { cost: self.cost.into(), now, latest };
        if claim.leases.is_some() && limits.lease(claim, self.cost, now, asks_store)? {
            demand.cost = 0;
        }
        let (limit, quota) = (limits.of(claim), limits.local_quota(claim));
        let start = limit.take(&mut claim.key, &quota, demand).map_err(Obstacle::Until)?;
        claim.held.place = quota.concurrency > 0;
        claim.held.tokens = claim.held.tokens.or((demand.cost > 0).then_some(start));
        Ok(start)
    }

    /// Takes every claim but the one whose `turn` has come, or else none.
    pub(crate) fn take_all(
        &mut self,
        turn: Option<usize>,
        now: Tick,
        asks_store: bool,
    ) -> Result<(), (usize, Obstacle)> {
        for position in (0..self.list.len()).filter(|&position| Some(position) != turn) {
            let Err(obstacle) = self.take(position, now, now, asks_store) else { continue };
            let meter = &self.limits.of(&self.list[position]).meter;
            if meter.observes() {
                meter.count(if matches!(obstacle, Obstacle::Until(_)) {
                    Event::WouldReject
                } else {
                    Event::Ignored
                });
                self.give_back(position);
                continue;
            }
            (0..self.list.len()).for_each(|position| self.give_back(position));
            return Err((position, obstacle));
        }
        Ok(())
    }

    pub(crate) fn spend(mut self) -> Option<RatePermit> {
        if !self.list.is_empty() {
            self.limits.state.meter.count(Event::Admitted);
        }
        let mut follows = false;
        for claim in &mut self.list {
            claim.held = Held { place: claim.held.place, ..Held::default() };
            follows |= claim.held.place || self.limits.of(claim).obeys();
            self.limits.bill(claim, self.cost, ChargeKind::Spent);
        }
        follows.then(|| RatePermit(Holding::Claims(Box::new(self))))
    }

    fn give_back(&mut self, position: usize) {
        let claim = &mut self.list[position];
        let (limit, held) = (self.limits.of(claim), std::mem::take(&mut claim.held));
        if let Some(start) = held.tokens {
            let quota = self.limits.local_quota(claim);
            limit.ledger.refund(claim.key, &quota, self.cost.into(), Some(start), Tick::now());
        }
        if let (true, Some(leases)) = (held.leased, &claim.leases) {
            leases.refund(claim, self.limits.quota(claim), self.cost);
        }
        if held.place {
            limit.ledger.leave(claim.key);
        }
    }
}

impl Drop for Claims {
    #[inline]
    fn drop(&mut self) {
        for position in 0..self.list.len() {
            if self.list[position].held != Held::default() {
                self.give_back(position);
            }
        }
    }
}
