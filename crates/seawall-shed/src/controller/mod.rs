//! Finds the limit. It is told the time and the counts, and does no I/O.
//!
//! By Little's law, a backend with throughput `X` and unloaded latency `R0` is busy with
//! `B = X * R0` calls. Any more only wait. The controller is in one of three phases:
//!
//! - **Open.** The limit keeps well ahead of the traffic. If calls reach it all the same, it is
//!   raised, again and again while that adds throughput. Nothing is shed.
//! - **Holding.** Raising it added only latency. The limit is about `1.6 B`, and the excess is shed.
//! - **Probing.** Now and then while holding, the limit drops below `B` to measure `R0` afresh.
//!   That stops drift, and tells a queue from a backend that has become slower.

mod window;

use std::time::Duration;

use seawall_core::time::Tick;

use crate::traffic::Totals;
use window::{Level, Sampler};

const FIRST_LIMIT: f64 = 16.0;
/// Above this share of lost calls, latency is only the callers' patience and says nothing.
const MOSTLY_LOST: f64 = 0.6;
/// A probe's limit, as a share of `B`.
const PROBE_DEPTH: f64 = 0.6;
/// Probes take at most a fortieth of the time, and come no more often than this.
const PROBE_GAP: f64 = 10.0;

/// The gate as it stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupancy {
    pub(crate) inside: u32,
    pub(crate) waiting: u32,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Open {
        /// The last level at which the limit bound, to compare a higher one with.
        before: Option<Level>,
        /// Since when the latency has been raised with the limit not binding, and what it was.
        plateau: Option<(Tick, f64)>,
    },
    Holding {
        last_bound: Tick,
    },
    Probing {
        since: Tick,
    },
}

const OPEN: Phase = Phase::Open { before: None, plateau: None };

#[derive(Debug)]
pub(crate) struct Controller {
    phase: Phase,
    limit: f64,
    bounds: (f64, f64),
    sampler: Sampler,
    /// `R0` in seconds, or zero before the first calls end.
    baseline: f64,
    /// How many samples the baseline stands for.
    baseline_weight: f64,
    /// `X` while holding.
    capacity: f64,
    capacity_at_probe: f64,
    next_probe: Tick,
}

fn after(now: Tick, seconds: f64) -> Tick {
    now + Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

/// The limit that keeps a backend of `busy` calls fed, in spite of errors in measuring it.
fn holding_limit(busy: f64) -> f64 {
    1.6 * busy + 1.5 * busy.sqrt() + 1.0
}

impl Controller {
    pub(crate) fn new(least: u32, most: u32) -> Controller {
        let bounds = (least.into(), most.into());
        Controller {
            phase: OPEN,
            limit: FIRST_LIMIT.clamp(bounds.0, bounds.1),
            bounds,
            sampler: Sampler::default(),
            baseline: 0.0,
            baseline_weight: 0.0,
            capacity: 0.0,
            capacity_at_probe: 0.0,
            next_probe: Tick::ZERO,
        }
    }

    pub(crate) fn limit(&self) -> u32 {
        self.limit.round() as u32
    }

    /// Whether more calls inside are known to add nothing but waiting.
    pub(crate) fn is_saturated(&self) -> bool {
        !matches!(self.phase, Phase::Open { .. }) || self.limit >= self.bounds.1
    }

    /// The recent mean latency, in seconds.
    pub(crate) fn latency(&self) -> f64 {
        self.sampler.latency()
    }

    /// The unloaded mean latency, in seconds.
    pub(crate) fn baseline(&self) -> f64 {
        self.baseline
    }

    pub(crate) fn step(&mut self, now: Tick, totals: Totals, gate: Occupancy) {
        let is_open = matches!(self.phase, Phase::Open { .. });
        // A queue inside the backend would still be finishing calls. These are slow ones.
        if is_open && self.sampler.is_stalled(now, totals, gate) {
            let growth = if self.baseline > 0.0 { 2.0 } else { 1.5 };
            return self.set_limit(self.limit * growth, now, gate);
        }
        let Some(level) = self.sampler.poll(now, totals, gate, self.limit()) else { return };
        if self.baseline == 0.0 {
            self.rebase(&level);
        }
        let limit = match self.phase {
            Phase::Open { before, plateau } => self.while_open(level, before, plateau, now),
            Phase::Holding { last_bound } => self.while_holding(&level, last_bound, now),
            Phase::Probing { since } => self.after_probe(&level, since, now),
        };
        if std::env::var_os("SHED_TRACE").is_some() {
            eprintln!(
                "{:.2} L={:.0}->{limit:.0} R0={:.1} R={:.1} X={:.0} n={:.0} k={:.0} lost={:.2} bound={} q={} {}",
                (now.0 - (1 << 61)) as f64 / 1e9,
                self.limit,
                self.baseline * 1e3,
                level.latency * 1e3,
                level.throughput,
                level.inside,
                level.samples,
                level.lost,
                level.binds,
                gate.waiting,
                &format!("{:?}", self.phase)[..4]
            );
        }
        self.set_limit(limit, now, gate);
    }

    fn set_limit(&mut self, limit: f64, now: Tick, gate: Occupancy) {
        let limit = limit.clamp(self.bounds.0, self.bounds.1);
        let change = limit / std::mem::replace(&mut self.limit, limit);
        if change < 0.75 || (change > 1.33 && gate.waiting > 0) {
            self.sampler.settle(now);
        }
    }

    fn rebase(&mut self, level: &Level) {
        (self.baseline, self.baseline_weight) = (level.latency, level.samples);
    }

    fn is_inflated(&self, level: &Level) -> bool {
        level.latency > 1.3 * self.baseline + 2.0 * level.error
    }

    /// A limit that the traffic at `level` will not reach by chance.
    fn headroom(&self, level: &Level) -> f64 {
        let busy = level.inside * (self.baseline / level.latency).min(1.0);
        self.limit.max(2.0 * busy + 4.0 * busy.sqrt() + 4.0)
    }

    fn while_open(
        &mut self,
        level: Level,
        before: Option<Level>,
        plateau: Option<(Tick, f64)>,
        now: Tick,
    ) -> f64 {
        let is_inflated = self.is_inflated(&level);
        if is_inflated && level.lost > MOSTLY_LOST {
            return self.hold(&level, now);
        }
        if level.binds {
            return self.climb(level, before, now);
        }
        self.phase = OPEN;
        if is_inflated {
            // A queue that grows reaches the limit. Latency that stays put is the new normal.
            let (since, then) = plateau.unwrap_or((now, level.latency));
            let has_lasted = now >= after(since, (4.0 * level.latency).max(5.0));
            if has_lasted && level.latency < 1.15 * then + level.error {
                self.rebase(&level);
            } else {
                self.phase =
                    Phase::Open { before, plateau: (!has_lasted).then_some((since, then)) };
            }
        } else {
            let memory = (20.0 * level.throughput).max(200.0);
            self.baseline_weight = self.baseline_weight.min(memory) + level.samples;
            self.baseline += (level.latency - self.baseline) * level.samples / self.baseline_weight;
        }
        self.headroom(&level)
    }

    /// The limit binds. Tries a higher one, unless the last rise added only latency.
    fn climb(&mut self, level: Level, before: Option<Level>, now: Tick) -> f64 {
        if level.drains {
            return self.limit;
        }
        if let Some(before) = before.filter(|before| level.inside > 1.25 * before.inside) {
            let half_the_rise = (level.inside / before.inside).sqrt();
            let gained = level.throughput > before.throughput * half_the_rise;
            if !gained && level.latency > before.latency * half_the_rise.min(1.25) {
                return self.hold(&level, now);
            }
            if gained && before.latency > self.baseline {
                self.rebase(&before);
            }
        }
        self.phase = Phase::Open { before: Some(level), plateau: None };
        self.limit * if self.is_inflated(&level) { 1.5 } else { 2.0 }
    }

    fn hold(&mut self, level: &Level, now: Tick) -> f64 {
        self.phase = Phase::Holding { last_bound: now };
        (self.capacity, self.next_probe) = (level.throughput * (1.0 - level.lost), now);
        holding_limit(self.capacity * self.baseline).min(self.limit)
    }

    fn while_holding(&mut self, level: &Level, last_bound: Tick, now: Tick) -> f64 {
        if level.lost > MOSTLY_LOST {
            // The backend is still working for callers that have left.
            return self.hold(level, now).min(self.limit / 2.0);
        }
        if !level.binds {
            if now >= after(last_bound, (4.0 * level.latency).max(1.0)) {
                self.phase = OPEN;
            }
            return if self.is_inflated(level) { self.limit } else { self.headroom(level) };
        }
        self.phase = Phase::Holding { last_bound: now };
        let change = level.throughput / self.capacity;
        self.capacity += (level.throughput - self.capacity)
            * if (0.6..1.2).contains(&change) { 0.3 } else { 1.0 };
        let busy = self.capacity * self.baseline;
        let has_shrunk = self.capacity < 0.6 * self.capacity_at_probe;
        if now >= self.next_probe || has_shrunk {
            return self.probe(now);
        }
        self.capacity_at_probe = self.capacity_at_probe.max(self.capacity);
        holding_limit(busy)
    }

    fn probe(&mut self, now: Tick) -> f64 {
        self.phase = Phase::Probing { since: now };
        self.capacity_at_probe = self.capacity;
        self.sampler.settle(now);
        (PROBE_DEPTH * self.capacity * self.baseline).min(self.limit)
    }

    fn after_probe(&mut self, level: &Level, since: Tick, now: Tick) -> f64 {
        let change = level.latency / self.baseline;
        // Still at full throughput with less latency: the old baseline had a queue in it.
        let was_queued = change < 0.8 && level.throughput > 0.8 * self.capacity;
        if was_queued || !(0.6..1.6).contains(&change) {
            self.rebase(level);
        } else {
            self.baseline = (self.baseline + level.latency) / 2.0;
        }
        if was_queued && self.limit > self.bounds.0.max(1.5) {
            return self.probe(now);
        }
        self.phase = Phase::Holding { last_bound: now };
        self.next_probe = after(now, (40.0 * now.since(since).as_secs_f64()).max(PROBE_GAP));
        holding_limit(self.capacity.max(level.throughput) * self.baseline)
    }
}
