//! One call's claims, from the first that is taken until the call ends.

use std::time::Duration;

use seawall_core::Verdict;
use seawall_core::admit::Permit;
use seawall_core::protocol::{Follower, Shape};
use seawall_core::time::Tick;
use smallvec::SmallVec;

use crate::claim::Claim;
use crate::handle::Core;

/// One wrong header must not silence a client for good.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// On drop, it gives back whatever its claims still hold.
#[derive(Debug)]
pub(crate) struct Claims {
    pub(crate) core: Core,
    pub(crate) list: SmallVec<[Claim; 2]>,
    pub(crate) cost: u32,
}

impl Claims {
    pub(crate) fn give_back(&mut self, position: usize) {
        let claim = &mut self.list[position];
        let (limit, held) = (&self.core.state.limits[claim.index], std::mem::take(&mut claim.held));
        if let Some(start) = held.tokens {
            let quota = self.core.local_quota(claim);
            limit.refund(claim.key, &quota, self.cost.into(), Some(start), Tick::now());
        }
        if let (true, Some(leases)) = (held.leased, self.core.leases(claim.index)) {
            leases.refund(claim, self.cost);
        }
        if held.place {
            limit.leave(claim.key);
        }
    }
}

impl Drop for Claims {
    #[inline]
    fn drop(&mut self) {
        (0..self.list.len()).for_each(|position| self.give_back(position));
    }
}

/// An admitted call that holds a place, or whose answer may ask for a pause.
#[derive(Debug)]
pub struct RatePermit(pub(crate) Box<Claims>);

impl RatePermit {
    fn obey(&self, verdict: impl Fn() -> Verdict) {
        let limits =
            self.0.list.iter().map(|claim| (&self.0.core.state.limits[claim.index], claim.key));
        let mut obeying = limits.filter(|(limit, _)| limit.settings.obey == Some(true)).peekable();
        if let Some(pause) = obeying.peek().and_then(|_| verdict().quota_reset) {
            let now = Tick::now();
            obeying.for_each(|(limit, key)| limit.pause(key, now + pause.min(LONGEST_PAUSE), now));
        }
    }
}

impl Permit for RatePermit {}

impl Follower for RatePermit {
    fn head(&mut self, _: Shape, verdict: impl Fn() -> Verdict) -> bool {
        self.obey(verdict);
        self.0.list.iter().any(|claim| claim.held.place)
    }

    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        self.obey(verdict);
    }
}
