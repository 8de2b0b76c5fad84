//! The writes that were parked while nothing succeeded, and so may only have met an outage.

use std::collections::HashSet;
use std::time::Duration;

use seawall_core::time::Tick;

use crate::Position;

/// If every later write is held behind them, no success can come, so they are tried this often.
const PROBE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Suspects {
    waiting: Vec<Position>,
    /// The time and the count of successes when the first of them was added.
    since: (Tick, u64),
    /// Those that were replayed after a success. If they fail again, it is their own doing.
    replayed: HashSet<Position>,
}

impl Suspects {
    pub(super) fn add(&mut self, position: Position, now: Tick, successes: u64) {
        if self.waiting.is_empty() {
            self.since = (now, successes);
        }
        self.waiting.push(position);
    }

    /// Forgets a write that is done with. Returns whether it has had its replay.
    pub(super) fn acquit(&mut self, position: Position) -> bool {
        self.replayed.remove(&position)
    }

    /// Forgets those that wait, which the next reading of the log will find again.
    pub(super) fn clear(&mut self) {
        self.waiting = Vec::new();
    }

    pub(super) fn due(&self, successes: u64) -> Tick {
        match self.since {
            _ if self.waiting.is_empty() => Tick::NEVER,
            (_, before) if successes > before => Tick::ZERO,
            (at, _) => at + PROBE,
        }
    }

    pub(super) fn take(&mut self, successes: u64) -> Vec<Position> {
        if successes > self.since.1 {
            self.replayed.extend(&self.waiting);
        }
        std::mem::take(&mut self.waiting)
    }
}
