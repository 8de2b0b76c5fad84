//! Finds the limit. It is told the time and the counts, and does no I/O.
//!
//! By Little's law, a backend with throughput `X` and unloaded latency `R0` is busy with
//! `B = X * R0` calls. Any more only wait. The controller is in one of four phases:
//!
//! - **Open.** The limit keeps well ahead of the traffic. If calls reach it all the same, it is
//!   raised, again and again while that adds throughput. Nothing is shed.
//! - **Holding.** Raising it added only latency. The limit is about `1.5 B`, and the excess is shed.
//! - **Probing.** Now and then while holding, the limit drops below `B` to measure `R0` afresh.
//!   That stops drift, and tells a queue from a backend that has become slower.
//! - **Retreating.** The backend has suddenly slowed. The limit halves, again and again while that
//!   costs no throughput.

mod baseline;
mod capacity;
mod holding;
mod open;
mod probing;
mod retreating;
mod stall;
mod window;

use std::time::Duration;

use seawall_core::time::Tick;

use crate::traffic::Totals;
use baseline::Baseline;
use capacity::Capacity;
use retreating::Retreat;
use stall::Stall;
use window::{Level, Sampler};

const FIRST_LIMIT: f64 = 16.0;

/// The gate as it stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupancy {
    pub(crate) inside: u32,
    /// Those of them that stay far longer than the rest.
    pub(crate) lingering: u32,
    pub(crate) waiting: u32,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Open {
        /// The last level at which the limit bound, to compare a higher one with.
        before: Option<Level>,
    },
    Holding {
        last_bound: Tick,
    },
    Probing {
        since: Tick,
    },
    Retreating(Retreat),
}

const OPEN: Phase = Phase::Open { before: None };

#[derive(Debug)]
pub(crate) struct Controller {
    phase: Phase,
    limit: f64,
    bounds: (f64, f64),
    sampler: Sampler,
    stall: Stall,
    baseline: Baseline,
    /// Not known while open.
    capacity: Capacity,
    next_probe: Tick,
    /// When a call last came, and how many had by then.
    arrivals: (Tick, f64),
    found_hang: bool,
}

fn after(now: Tick, seconds: f64) -> Tick {
    now + Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

impl Controller {
    pub(crate) fn new(least: u32, most: u32) -> Controller {
        let bounds = (least.into(), most.into());
        Controller {
            phase: OPEN,
            limit: FIRST_LIMIT.clamp(bounds.0, bounds.1),
            bounds,
            sampler: Sampler::default(),
            stall: Stall::default(),
            baseline: Baseline::default(),
            capacity: Capacity::default(),
            next_probe: Tick::ZERO,
            arrivals: Default::default(),
            found_hang: false,
        }
    }

    pub(crate) fn set_bounds(&mut self, least: u32, most: u32) {
        self.bounds = (least.into(), most.into());
        self.limit = self.limit.clamp(self.bounds.0, self.bounds.1);
    }

    pub(crate) fn limit(&self) -> u32 {
        self.limit.round() as u32
    }

    /// Whether more calls inside are known to add nothing but waiting.
    pub(crate) fn is_saturated(&self) -> bool {
        let sheds = match self.phase {
            Phase::Open { .. } => false,
            Phase::Retreating(retreat) => retreat.sheds,
            Phase::Holding { .. } | Phase::Probing { .. } => true,
        };
        sheds || self.limit >= self.bounds.1
    }

    /// The recent mean latency, in seconds.
    pub(crate) fn latency(&self) -> f64 {
        self.sampler.latency()
    }

    /// The unloaded mean latency in seconds, or zero until calls have been served.
    pub(crate) fn baseline(&self) -> f64 {
        if self.baseline.floor > 0.0 { self.baseline.latency } else { 0.0 }
    }

    /// Whether it has just backed off because every call was given up after a long wait.
    pub(crate) fn take_hang(&mut self) -> bool {
        std::mem::take(&mut self.found_hang)
    }

    fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open { .. })
    }

    fn is_retreating(&self) -> bool {
        matches!(self.phase, Phase::Retreating(_))
    }

    fn can_go_lower(&self) -> bool {
        self.limit > self.bounds.0.max(1.5)
    }

    /// Returns the gate's limit. An open limit covers lingering calls as it does any others. One
    /// that is worked out from the calls that end has them on top.
    pub(crate) fn step(&mut self, now: Tick, totals: Totals, gate: Occupancy) -> u32 {
        let was_open = self.is_open();
        let apart = if was_open { 0 } else { gate.lingering };
        self.adjust(
            now,
            totals,
            Occupancy { inside: gate.inside - apart, lingering: apart, ..gate },
        );
        if self.is_open() {
            self.limit = (self.limit + f64::from(apart)).min(self.bounds.1);
            return self.limit();
        }
        if was_open && self.is_retreating() {
            // What it halved had them in it.
            self.limit = (self.limit - f64::from(gate.lingering) / 2.0).max(self.bounds.0);
        }
        self.limit().saturating_add(gate.lingering).min(self.bounds.1 as u32)
    }

    fn adjust(&mut self, now: Tick, totals: Totals, gate: Occupancy) {
        let is_open = self.is_open();
        if totals.arrivals() != self.arrivals.1 {
            self.arrivals = (now, totals.arrivals());
        } else if !is_open && gate.waiting == 0 && now >= self.reopens_at(self.arrivals.0) {
            // No window ends without calls, and the next burst is no overload.
            self.phase = OPEN;
            self.sampler.settle(now);
            return self.set_limit(self.limit.max(FIRST_LIMIT), now, gate);
        }
        // A queue inside the backend would still be finishing calls. These are slow ones.
        if is_open && self.stall.check(now, totals, gate, self.latency(), &self.baseline) {
            let growth = if self.baseline.is_proven { 2.0 } else { 1.5 };
            return self.set_limit(self.limit * growth, now, gate);
        }
        let Some(level) = self.sampler.poll(now, totals, gate, self.limit(), &self.baseline) else {
            return;
        };
        if self.baseline.latency == 0.0 {
            let limit = self.start(level, gate);
            return self.set_limit(limit, now, gate);
        }
        let limit = match self.phase {
            Phase::Open { before } => self.while_open(level, before, now),
            Phase::Holding { last_bound } => self.while_holding(&level, last_bound, now),
            Phase::Probing { since } => self.after_probe(&level, since, now),
            Phase::Retreating(retreat) => self.while_retreating(level, retreat, now),
        };
        self.set_limit(limit, now, gate);
    }

    fn set_limit(&mut self, limit: f64, now: Tick, gate: Occupancy) {
        let limit = limit.clamp(self.bounds.0, self.bounds.1);
        let change = limit / std::mem::replace(&mut self.limit, limit);
        if self.is_retreating() {
            self.sampler.hurry(now);
        } else if change < 0.75 || (change > 1.33 && gate.waiting > 0) {
            self.sampler.settle(now);
        }
    }
}
