//! What an admitted call holds, and how its answer can pause a limit.

use std::time::Duration;

use seawall_core::Verdict;
use seawall_core::admit::Permit;
use seawall_core::key_map::Key;
use seawall_core::protocol::{Follower, Shape};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;

use crate::claims::Claims;
use crate::limit::Limit;
use crate::update::State;

/// One wrong header must not silence a client for good.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// An admitted call that holds a place, or whose answer may ask for a pause.
#[derive(Debug)]
pub struct RatePermit(pub(crate) Holding);

#[derive(Debug)]
pub(crate) enum Holding {
    Claims(Box<Claims>),
    /// A client's usual case, which needs no allocation: one limit without a key, that obeys.
    OnlyLimit(Shared<State>),
}

impl Limit {
    #[cold]
    fn obey(&self, key: Option<Key>, pause: Duration) {
        let now = Tick::now();
        self.ledger.pause(key, now + pause.min(LONGEST_PAUSE), now);
    }
}

impl Claims {
    fn obey(&self, verdict: impl Fn() -> Verdict) {
        let limits = self.list.iter().map(|claim| (self.limits.of(claim), claim.key));
        let mut obeying = limits.filter(|(limit, _)| limit.obeys()).peekable();
        // The answer is about this call's key, if it has one. Claims with keys come first.
        let is_keyed = obeying.peek().map(|(_, key)| key.is_some());
        if let Some(pause) = is_keyed.and_then(|_| verdict().quota_reset) {
            let meant = obeying.filter(|(_, key)| Some(key.is_some()) == is_keyed);
            meant.for_each(|(limit, key)| limit.obey(key, pause));
        }
    }
}

impl Permit for RatePermit {}

impl Follower for RatePermit {
    #[inline]
    fn head(&mut self, _: Shape, verdict: impl Fn() -> Verdict) -> bool {
        self.end(verdict);
        matches!(&self.0, Holding::Claims(claims) if claims.list.iter().any(|it| it.held.place))
    }

    #[inline]
    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        match &self.0 {
            Holding::Claims(claims) => claims.obey(verdict),
            Holding::OnlyLimit(state) => {
                if let Some(pause) = verdict().quota_reset {
                    state.limits[0].obey(None, pause);
                }
            }
        }
    }
}
