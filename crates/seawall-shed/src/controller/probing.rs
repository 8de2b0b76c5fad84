//! The probing phase, in which a limit too low for a queue shows the unloaded latency.

use seawall_core::time::Tick;

use super::baseline::ALL_LOST;
use super::holding::holding_limit;
use super::window::Level;
use super::{Controller, OPEN, Phase, after};

/// A probe's limit, as a share of `B`.
const PROBE_DEPTH: f64 = 0.6;
/// Probes take at most a fortieth of the time, and come no more often than this.
const PROBE_GAP: f64 = 10.0;

impl Controller {
    pub(super) fn probe(&mut self, now: Tick) -> f64 {
        self.phase = Phase::Probing { since: now };
        self.capacity.mark(0.0);
        self.sampler.settle(now);
        (PROBE_DEPTH * self.busy()).min(self.limit)
    }

    pub(super) fn after_probe(&mut self, level: &Level, since: Tick, now: Tick) -> f64 {
        if level.lost > ALL_LOST && self.limit > holding_limit(0.0).max(self.bounds.0) {
            return self.back_off(level, now);
        }
        // Still at full throughput with less latency: the old baseline had a queue in it.
        let was_queued = level.latency < 0.8 * self.baseline.latency
            && level.throughput > 0.8 * self.capacity.rate;
        let has_slowed = level.latency > 2.0 * self.baseline.latency + level.error;
        self.baseline.revise(level, was_queued);
        if has_slowed {
            // It is a different backend now, whose limit is to be found afresh.
            self.phase = OPEN;
            return holding_limit(level.inside.max(self.capacity.rate * level.latency / 2.0));
        }
        self.capacity.mark(level.throughput);
        if was_queued && self.can_go_lower() {
            return self.probe(now);
        }
        self.phase = Phase::Holding { last_bound: now };
        self.next_probe =
            after(now, (40.0 * now.since(since).as_secs_f64()).clamp(PROBE_GAP, 6.0 * PROBE_GAP));
        holding_limit(self.capacity.rate.max(level.throughput) * self.baseline.latency)
    }
}
