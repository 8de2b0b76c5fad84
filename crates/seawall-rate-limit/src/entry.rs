//! One key's standing with one limit.

use seawall_core::key_map::Worth;
use seawall_core::time::Tick;

use crate::usage::{Demand, Taken, Usage};
use crate::{Algorithm, Quota};

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) usage: Usage,
    /// Until when the dependency has asked us to hold back.
    pub(crate) paused_until: Tick,
    pub(crate) inside: u32,
    /// Whether it has been refused since it last had nothing spent.
    was_refused: bool,
}

impl Entry {
    pub(crate) fn new(algorithm: Algorithm) -> Entry {
        let usage = Usage::new(algorithm);
        Entry { usage, paused_until: Tick::ZERO, inside: 0, was_refused: false }
    }

    /// Takes a place if concurrency is limited, and the tokens that `spend` does.
    #[inline(always)]
    pub(crate) fn take(
        &mut self,
        quota: &Quota,
        demand: Demand,
        spend: impl FnOnce(&mut Usage) -> Taken,
    ) -> Taken {
        let was_refused = self.was_refused && self.usage.clear_at() > demand.now;
        let taken = match () {
            () if self.paused_until > demand.now => Err(self.paused_until),
            () if quota.concurrency > 0 && u64::from(self.inside) >= quota.concurrency => {
                Err(Tick::NEVER)
            }
            () if demand.takes_tokens(quota) => spend(&mut self.usage),
            () => Ok(demand.now),
        };
        self.was_refused = was_refused || taken.is_err();
        self.inside += u32::from(taken.is_ok() && quota.concurrency > 0);
        taken
    }

    #[inline]
    pub(crate) fn worth(&self, warm_up: u64, now: Tick) -> Worth {
        let clear_at = self.usage.clear_at().max(self.paused_until);
        match () {
            () if self.inside > 0 || (self.was_refused && clear_at > now) => Worth::Pinned,
            () if clear_at.0.saturating_add(warm_up) <= now.0 => Worth::Idle,
            () => Worth::Active(self.usage.rank()),
        }
    }
}
