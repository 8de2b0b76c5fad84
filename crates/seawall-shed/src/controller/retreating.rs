//! The retreating phase, in which the limit of a backend that has slowed is found from above.
//!
//! Its baseline is out of date, so one window cannot say whether calls are queueing or merely
//! slow. A higher limit would tell, but makes a queue too long for its callers. A lower one tells
//! as well, and costs throughput only where there was no queue.

use seawall_core::time::Tick;

use super::capacity::Capacity;
use super::holding::holding_limit;
use super::window::Level;
use super::{Controller, OPEN, Phase, after};

#[derive(Clone, Copy, Debug)]
pub(super) struct Retreat {
    /// The level that it began at.
    top: Level,
    /// The highest latency since. Calls from before a cut are still ending after it.
    slowest: f64,
    /// Whether the backend is known to have a queue. Until then, calls wait and are not shed.
    pub(super) sheds: bool,
}

impl Retreat {
    fn has_shortened(&self, level: &Level) -> bool {
        level.latency < 0.6 * self.slowest
    }

    /// Whether it is more than chance that throughput held up at `level`. It does so too while
    /// the first slow calls are only beginning to end.
    fn proves_a_queue(&self, level: &Level) -> bool {
        let was_steady = self.top.latency > 0.6 * self.top.stay();
        self.has_shortened(level) || (was_steady && level.stay() < 0.8 * self.top.latency)
    }
}

impl Controller {
    pub(super) fn retreat(&mut self, top: Level, sheds: bool) -> f64 {
        self.phase = Phase::Retreating(Retreat { top, slowest: top.latency, sheds });
        self.capacity = Capacity::measured(top.throughput);
        self.limit / 2.0
    }

    pub(super) fn while_retreating(&mut self, level: Level, retreat: Retreat, now: Tick) -> f64 {
        if self.baseline.is_drowned_at(&level) {
            return self.back_off(&level, now);
        }
        let mut retreat = Retreat { slowest: retreat.slowest.max(level.latency), ..retreat };
        let kept = level.throughput / self.capacity.rate;
        let has_recovered = kept > 1.5 && level.throughput > self.baseline.throughput;
        if has_recovered || !level.binds {
            self.phase = OPEN;
            return retreat.top.inside;
        }

        let is_full = kept > 0.8;
        // Calls that are as quick as ever mean fewer workers, and a baseline that still holds.
        let is_quick = level.stay() < 2.0 * self.baseline.latency;
        if is_full {
            self.capacity = Capacity::measured(self.capacity.rate.midpoint(level.throughput));
        }
        if is_full && !is_quick && self.can_go_lower() {
            retreat.sheds |= retreat.proves_a_queue(&level);
            self.phase = Phase::Retreating(retreat);
            return self.limit / 2.0;
        }

        let is_starved = kept < 0.65 && level.lost < 0.1;
        if !is_quick && !retreat.has_shortened(&level) && (is_starved || !retreat.sheds) {
            // The calls are merely slow, and need more places than before.
            self.phase = Phase::Open { before: Some(level) };
            return retreat.top.inside * if is_starved && !retreat.sheds { 2.0 } else { 1.0 };
        }

        let latency = level.latency.min(level.stay());
        if !(is_full && is_quick) {
            self.baseline.replace(&Level { latency, ..level });
        }
        self.baseline.throughput = 0.0;
        self.phase = Phase::Holding { last_bound: now };
        self.next_probe = after(now, (20.0 * latency).max(2.0));
        holding_limit(self.busy())
    }
}
