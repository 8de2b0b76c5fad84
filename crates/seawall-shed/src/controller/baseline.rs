//! The latency of calls that do not have to queue.

use super::window::Level;

/// How many seconds of calm traffic the baseline remembers. A queue that creeps up must not
/// become the norm.
const MEMORY: f64 = 20.0;

/// The fewest calls that a baseline can be compared with.
const FEW_CALLS: f64 = 10.0;

/// Above this share of lost calls, latency is only the callers' patience and says nothing.
pub(super) const ALL_LOST: f64 = 0.95;

#[derive(Debug, Default)]
pub(super) struct Baseline {
    /// `R0` in seconds, or zero before the first calls end.
    pub(super) latency: f64,
    /// The usual [`Level::spread`], which says how far any measurement can be trusted.
    pub(super) spread: f64,
    /// Whether it comes from many calls, at a time when the limit held nothing back.
    pub(super) is_proven: bool,
    /// The least that it has been since it was last measured afresh. Zero until calls have been
    /// served: shedding cannot help a backend that is too slow for its callers even when empty.
    pub(super) floor: f64,
    /// The calls a second in recent calm traffic, or zero if this backend has seen none.
    pub(super) throughput: f64,
    /// The share of calls that are lost even without a queue.
    lost: f64,
    /// How many calls it stands for.
    weight: f64,
}

impl Baseline {
    pub(super) fn is_exceeded_by(&self, level: &Level) -> bool {
        level.latency > 1.3 * self.latency + 2.0 * level.error
    }

    pub(super) fn is_doubled_by(&self, level: &Level) -> bool {
        level.latency > 2.0 * self.latency + 2.0 * level.error
    }

    /// Whether calm traffic would hardly have had a call that took `latency`.
    pub(super) fn is_outlier(&self, latency: f64) -> bool {
        self.throughput > 0.0 && latency > self.latency * (3.0 + 6.0 * self.spread.sqrt())
    }

    /// Whether the backend may have changed: it is slow at about a throughput that it took calmly.
    pub(super) fn is_outdated_by(&self, level: &Level) -> bool {
        level.throughput < 1.15 * self.throughput && self.is_doubled_by(level)
    }

    /// Whether the backend has surely changed, and so much that a longer queue would lose calls.
    pub(super) fn is_upset_by(&self, level: &Level) -> bool {
        self.is_doubled_by(level)
            && level.throughput < 0.85 * self.throughput
            && level.latency > 8.0 * self.latency
    }

    /// Whether a queue is costing calls. A route that hangs, or an impatient caller, does not make
    /// other calls slow, so that does not count.
    pub(super) fn is_drowned_at(&self, level: &Level) -> bool {
        let chance = 3.0 * (self.lost / level.samples).sqrt();
        // The first few calls to end are the shortest, and any others look slow beside them.
        let is_telling = self.weight >= FEW_CALLS || level.lost > 0.5;
        let is_queueing = is_telling && level.is_close && level.latency > 1.8 * self.floor;
        self.floor > 0.0
            && (level.lost > ALL_LOST || (is_queueing && level.lost > self.lost + 0.1 + chance))
    }

    /// Says that the baseline may have a queue in it, which `level` has shown to be long.
    pub(super) fn doubt(&mut self, level: &Level) {
        if self.latency > level.latency / 3.0 {
            (self.latency, self.is_proven) = (level.latency / 3.0, false);
        }
    }

    /// Stands in for a baseline that `level` has outdated, until a probe or calm traffic gives one.
    /// A limit worked out from the old one would starve a backend that has slowed.
    pub(super) fn guess(&mut self, level: &Level) {
        if self.latency < level.latency / 8.0 {
            (self.latency, self.is_proven) = (level.latency / 8.0, false);
            self.weight = self.weight.min(FEW_CALLS);
        }
    }

    pub(super) fn replace(&mut self, level: &Level) {
        (self.latency, self.weight, self.is_proven) = (level.latency, level.samples, false);
        self.spread = self.spread.max(level.spread);
        if level.lost < 0.5 {
            self.floor = level.latency;
        }
    }

    /// Takes in a window of calm traffic.
    pub(super) fn absorb(&mut self, level: &Level) {
        // Latency well beyond chance is either a new kind of call, or a queue that has yet to
        // reach the limit. It counts for little until it has lasted.
        let is_suspect = self.is_doubled_by(level);
        if !is_suspect {
            self.throughput += (level.throughput - self.throughput) / 4.0;
        }
        let samples = if is_suspect { level.samples / 50.0 } else { level.samples };
        self.weight = self.weight.min((MEMORY * level.throughput).max(200.0)) + samples;
        let share = samples / self.weight;
        let spread = (level.latency / self.latency).min(2.0).powi(2) * (level.spread + 1.0) - 1.0;
        self.spread = (self.spread + (spread - self.spread) * share).max(0.0);
        self.latency += (level.latency - self.latency) * share;
        if level.lost < 0.5 && (self.floor == 0.0 || self.latency < self.floor) {
            self.floor = self.latency;
        }
        if level.lost < self.lost / 4.0 {
            self.lost -= self.lost * share;
        }
        self.is_proven = self.weight >= 100.0 * self.spread.max(1.0);
    }

    /// Takes in a probe's window. A small difference is as likely to be chance, unless the probe
    /// `is_sure` that the baseline had a queue in it.
    pub(super) fn revise(&mut self, level: &Level, is_sure: bool) {
        self.lost = level.lost;
        self.spread += (level.spread - self.spread) * 0.3;
        match level.latency / self.latency {
            0.6..1.25 if !is_sure => self.latency = (self.latency + level.latency) / 2.0,
            _ => self.replace(level),
        }
    }
}
