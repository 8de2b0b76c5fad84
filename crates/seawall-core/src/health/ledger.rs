//! Works out one resource's health from what its sources say, and from the time.

use std::collections::BTreeMap;

use super::{Health, Status};
use crate::time::Tick;

/// What one source says: `status` before `until`, and `then` afterwards.
pub(super) struct Claim {
    pub(super) status: Status,
    pub(super) until: Tick,
    pub(super) then: Status,
}

impl Claim {
    fn at(&self, now: Tick) -> &Status {
        if now < self.until { &self.status } else { &self.then }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) claims: BTreeMap<u64, Claim>,
    pub(super) next_source: u64,
    /// An operator's word and its expiry. It outranks every claim.
    pub(super) manual: Option<(Status, Tick)>,
    pub(super) announced: Status,
}

impl Ledger {
    fn manual_at(&self, now: Tick) -> Option<&(Status, Tick)> {
        self.manual.as_ref().filter(|(_, until)| now < *until)
    }

    /// Whether nobody has anything to say that still holds.
    pub(super) fn is_silent(&self, now: Tick) -> bool {
        self.manual_at(now).is_none() && self.status(now).health == Health::Healthy
    }

    pub(super) fn status(&self, now: Tick) -> Status {
        let claimed = || self.claims.values().map(|claim| claim.at(now)).max_by_key(|s| s.health);
        self.manual_at(now).map(|(status, _)| status).or_else(claimed).cloned().unwrap_or_default()
    }

    /// The span `from..until` in which the resource will be down if nobody says otherwise.
    pub(super) fn down_span(&self, now: Tick) -> (Tick, Tick) {
        let down = self.claims.values().filter(|claim| claim.at(now).health == Health::Down);
        let claimed = down.map(|claim| claim.until).max().unwrap_or(Tick::ZERO);
        match self.manual_at(now) {
            Some((status, until)) if status.health == Health::Down => {
                (Tick::ZERO, claimed.max(*until))
            }
            Some((_, until)) if claimed > *until => (*until, claimed),
            Some(_) => (Tick::ZERO, Tick::ZERO),
            None => (Tick::ZERO, claimed),
        }
    }

    /// When the clock alone may next change the status.
    pub(super) fn next_expiry(&self, now: Tick) -> Tick {
        let manual = self.manual.iter().map(|(_, until)| *until);
        let expiries = self.claims.values().map(|claim| claim.until).chain(manual);
        expiries.filter(|&until| until > now).min().unwrap_or(Tick::NEVER)
    }
}
