//! The holding phase, in which the limit follows the capacity and the excess is shed.

use seawall_core::time::Tick;

use super::baseline::ALL_LOST;
use super::capacity::Capacity;
use super::window::Level;
use super::{Controller, OPEN, Phase, after};
use crate::lingering::SHORTEST_STAY;

/// The limit that keeps a backend of `busy` calls fed, in spite of errors in measuring it.
pub(super) fn holding_limit(busy: f64) -> f64 {
    1.5 * busy + busy.sqrt() + 1.0
}

impl Controller {
    /// `B`.
    pub(super) fn busy(&self) -> f64 {
        self.capacity.rate * self.baseline.latency
    }

    /// Near capacity the limit is reached only now and then, so this takes its time.
    pub(super) fn reopens_at(&self, last_bound: Tick) -> Tick {
        after(last_bound, (50.0 * self.baseline.latency).clamp(1.0, 10.0))
    }

    pub(super) fn hold(&mut self, level: &Level, now: Tick) -> f64 {
        self.phase = Phase::Holding { last_bound: now };
        self.capacity = Capacity::measured(level.throughput);
        if !self.baseline.is_proven {
            // The first calls to end are the shortest. Probes find out by how much, step by step.
            self.baseline.latency = self.baseline.latency.max(level.latency / 3.0);
        }
        self.next_probe = if self.baseline.is_proven { after(now, 2.0) } else { now };
        holding_limit(self.busy()).min(self.limit)
    }

    /// The backend is still working for callers that have left, and must get less until it is done.
    pub(super) fn back_off(&mut self, level: &Level, now: Tick) -> f64 {
        self.phase = Phase::Holding { last_bound: now };
        self.capacity = Capacity::at_most(level.throughput);
        self.found_hang = level.lost > ALL_LOST && level.latency >= SHORTEST_STAY.as_secs_f64();
        if self.baseline.is_outdated_by(level) {
            self.baseline.guess(level);
        }
        self.baseline.doubt(level);
        self.next_probe = after(now, if self.baseline.is_proven { 2.0 } else { 0.0 });
        holding_limit(self.busy()).min(self.limit / 2.0)
    }

    pub(super) fn while_holding(&mut self, level: &Level, last_bound: Tick, now: Tick) -> f64 {
        if level.lost > ALL_LOST {
            return self.back_off(level, now);
        }
        let is_drowned = self.baseline.is_drowned_at(level);
        if is_drowned {
            self.baseline.doubt(level);
            if !self.baseline.is_proven {
                self.next_probe = self.next_probe.min(after(last_bound, 2.0 * level.latency));
            }
        }
        if !level.touches && !is_drowned {
            if now >= self.reopens_at(last_bound) {
                self.phase = OPEN;
            }
            return self.limit;
        }
        self.phase = Phase::Holding { last_bound: now };
        self.capacity.follow(level, &self.baseline, is_drowned);
        if self.capacity.has_halved() && self.baseline.is_doubled_by(level) && !is_drowned {
            return self.retreat(*level, true);
        }

        // With the limit at its target, latency this high means that the baseline is too low.
        let target = holding_limit(self.busy());
        let has_shrunk = self.capacity.has_halved() && self.limit < 2.0 * target;
        let is_due = now >= self.next_probe
            && (level.binds || level.latency > 1.2 * self.baseline.latency || is_drowned);
        if is_due || has_shrunk {
            return self.probe(now);
        }
        target
    }
}
