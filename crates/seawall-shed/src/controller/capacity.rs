//! The throughput of a backend that is kept busy.

use super::baseline::Baseline;
use super::window::Level;

#[derive(Debug, Default)]
pub(super) struct Capacity {
    /// `X`, in calls a second.
    pub(super) rate: f64,
    /// The most that it has been since the baseline was last measured.
    peak: f64,
}

impl Capacity {
    pub(super) fn measured(rate: f64) -> Capacity {
        Capacity { rate, peak: rate }
    }

    /// From calls that were given up. They end without having been served, so they overstate it.
    pub(super) fn at_most(rate: f64) -> Capacity {
        Capacity { rate, peak: 0.0 }
    }

    /// Forgets the earlier peak, as a probe measures the baseline anew and sees `throughput`.
    pub(super) fn mark(&mut self, throughput: f64) {
        self.peak = self.rate.max(throughput);
    }

    pub(super) fn has_halved(&self) -> bool {
        self.rate < 0.5 * self.peak
    }

    /// Takes in a window at the holding limit.
    pub(super) fn follow(&mut self, level: &Level, baseline: &Baseline, is_drowned: bool) {
        if !is_drowned {
            self.peak = self.peak.max(self.rate.min(level.throughput));
        }
        let noise = (baseline.spread.max(level.spread).max(0.25) / level.samples).sqrt();
        let change = (level.throughput / self.rate).ln();
        let has_room = level.latency + level.error < 1.15 * baseline.latency;
        let has_jumped = change.abs() > 0.1 + 3.0 * noise || (has_room && change > 0.0);
        let weight = if has_jumped { 1.0 } else { (0.004 / noise.powi(2)).clamp(0.1, 0.5) };
        // Less throughput with no more latency comes from the limit or the callers, not the backend.
        if (level.binds && !has_room) || change > 0.0 {
            self.rate += (level.throughput - self.rate) * weight;
        }
    }
}
