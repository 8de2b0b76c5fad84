//! The open phase, in which the limit keeps ahead of the traffic.

use seawall_core::time::Tick;

use super::baseline::ALL_LOST;
use super::window::Level;
use super::{Controller, OPEN, Occupancy, Phase};

impl Controller {
    /// Takes in the very first window.
    pub(super) fn start(&mut self, level: Level, gate: Occupancy) -> f64 {
        self.baseline.replace(&level);
        // It saw the backend fill. The same limit, once full, must not pass for a futile rise.
        let full = Level { inside: level.inside.max(gate.inside.into()), ..level };
        self.phase = Phase::Open { before: level.binds.then_some(full) };
        self.limit.max(2.0 * level.throughput * level.latency)
    }

    /// A limit that the traffic at `level` will not reach by chance.
    fn headroom(&self, level: &Level) -> f64 {
        let busy = level.inside * (self.baseline.latency / level.latency).min(1.0);
        self.limit.max(2.0 * busy + 4.0 * busy.sqrt() + 4.0)
    }

    pub(super) fn while_open(&mut self, level: Level, before: Option<Level>, now: Tick) -> f64 {
        let is_inflated = self.baseline.is_exceeded_by(&level);
        if self.baseline.is_drowned_at(&level) {
            return self.back_off(&level, now);
        }
        if level.binds {
            return self.climb(level, before, now);
        }
        self.baseline.absorb(&level);
        if is_inflated {
            // If this is a queue that grows, it will reach the limit.
            return self.limit;
        }
        self.phase = OPEN;
        self.headroom(&level)
    }

    /// The limit binds. Tries a higher one, unless the last rise added only latency, or the
    /// backend has slowed too much to risk it.
    fn climb(&mut self, level: Level, before: Option<Level>, now: Tick) -> f64 {
        if level.drains {
            return self.limit;
        }
        if before.is_none() && self.baseline.is_upset_by(&level) {
            return self.retreat(level, false);
        }
        if let Some(before) = before {
            // Calls that are given up end too, so a rise that only loses more would pass for a gain.
            let still_served = ((1.0 - level.lost) / (1.0 - before.lost.min(ALL_LOST))).min(1.0);
            let gain = still_served * level.throughput / before.throughput;
            let slowdown = level.latency / before.latency;
            let rise = level.inside / before.inside;
            // Each further trial would leave a slow backend with many more seconds of backlog.
            let is_swamped =
                level.latency > 0.5 && level.inside > 2.0 * level.throughput * level.latency;
            let is_futile = self.baseline.floor > 0.0
                && rise > 1.25
                && gain < rise.powf(0.35)
                && slowdown > 1.25;
            if is_futile || (is_swamped && gain < 1.2 && slowdown > 2.0 && !self.baseline.is_proven)
            {
                return match self.baseline.is_outdated_by(&level) {
                    true => self.retreat(level, true),
                    false => self.hold(&level, now),
                };
            }
            if rise > 1.25 && gain > rise.sqrt() && before.latency > self.baseline.latency {
                self.baseline.replace(&before);
            }
        }
        self.phase = Phase::Open { before: Some(level) };
        let is_wary = self.baseline.is_exceeded_by(&level)
            && (self.baseline.is_proven || level.latency > 0.5);
        self.limit * if is_wary { 1.5 } else { 2.0 }
    }
}
