//! Notices that the limit is full of slow calls, long before a window could.

use seawall_core::time::Tick;

use super::baseline::Baseline;
use super::{Occupancy, after};
use crate::traffic::Totals;

/// Where [`Stall::lately`] starts from, in seconds.
const QUICK: f64 = 0.001;

#[derive(Debug, Default)]
pub(super) struct Stall {
    /// When a call last ended or none waited, and the counts then.
    progress: (Tick, Totals),
    /// The latency of the latest calls, in seconds.
    latest: f64,
    /// The same, but a step at most doubles or halves it, so that a few calls of another route
    /// do not decide it.
    lately: f64,
}

impl Stall {
    /// Whether calls have waited, with none ending, for much longer than calls take. `latency` is
    /// that of the last window, or zero.
    pub(super) fn check(
        &mut self,
        now: Tick,
        totals: Totals,
        gate: Occupancy,
        latency: f64,
        baseline: &Baseline,
    ) -> bool {
        let ended = totals - self.progress.1;
        if ended.samples() > 0.0 {
            self.latest = ended.latency();
            self.lately = self.latest.clamp(self.lately / 2.0, 2.0 * self.lately.max(QUICK));
        }
        let usual = if latency > 0.0 { latency } else { totals.latency() };
        let is_moving = gate.waiting == 0 || ended.finished() > 0.0;
        let is_stalled =
            !is_moving && now >= after(self.progress.0, self.patience(usual, baseline));
        if is_moving || is_stalled {
            self.progress = (now, totals);
        }
        is_stalled
    }

    /// In seconds. The gaps between the slow calls of a narrow backend must not pass for stalls,
    /// or the limit would double out of reach.
    fn patience(&self, usual: f64, baseline: &Baseline) -> f64 {
        let usual = if baseline.is_outlier(self.latest) { usual.max(self.latest) } else { usual };
        if baseline.is_proven {
            return (3.0 * usual).max(0.025);
        }
        // The first calls to end are of the quickest routes.
        (3.0 * usual.max(self.lately)).max(0.1)
    }
}
