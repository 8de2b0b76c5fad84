//! Cuts the traffic into windows that are long enough to be believed.

use seawall_core::time::Tick;

use super::{Occupancy, after};
use crate::traffic::Totals;

/// Differences below this, in seconds, are the scheduler's and not the backend's.
const SHORTEST_LATENCY: f64 = 0.0005;
const SHORTEST_WINDOW: f64 = 0.01;
/// The standard error that a window's mean latency should have, as a share of it.
const PRECISION: f64 = 0.12;

/// What one window showed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    /// Calls inside.
    pub(super) inside: f64,
    /// Calls a second.
    pub(super) throughput: f64,
    /// The mean, in seconds.
    pub(super) latency: f64,
    /// The standard error of that mean.
    pub(super) error: f64,
    pub(super) samples: f64,
    /// The share of calls that timed out or were given up.
    pub(super) lost: f64,
    /// Whether the limit held many calls back.
    pub(super) binds: bool,
    /// Whether calls ended clearly faster than they came, as after a burst.
    pub(super) drains: bool,
}

#[derive(Debug, Default)]
pub(super) struct Sampler {
    /// The open window's start.
    start: Option<(Tick, Totals)>,
    /// No window opens before this.
    settled_at: Tick,
    was_binding: bool,
    latency: f64,
    variance: f64,
    /// When a call last ended or none waited, and how many had ended by then.
    progress: (Tick, f64),
}

impl Sampler {
    pub(super) fn latency(&self) -> f64 {
        self.latency
    }

    /// Discards the open window, and waits for the calls from before now to end.
    pub(super) fn settle(&mut self, now: Tick) {
        (self.start, self.settled_at) = (None, after(now, self.latency));
    }

    /// Whether calls have waited, with none ending, for much longer than calls take.
    pub(super) fn is_stalled(&mut self, now: Tick, totals: Totals, gate: Occupancy) -> bool {
        let patience = if self.latency > 0.0 { (3.0 * self.latency).max(0.025) } else { 0.1 };
        let is_moving = gate.waiting == 0 || totals.finished() != self.progress.1;
        let is_stalled = !is_moving && now >= after(self.progress.0, patience);
        if is_moving || is_stalled {
            self.progress = (now, totals.finished());
        }
        is_stalled
    }

    pub(super) fn poll(
        &mut self,
        now: Tick,
        totals: Totals,
        gate: Occupancy,
        limit: u32,
    ) -> Option<Level> {
        let is_cold = self.latency == 0.0;
        let Some((began, before)) = self.start else {
            let overdue = now >= after(self.settled_at, 4.0 * self.latency);
            if now >= self.settled_at && (gate.inside <= limit || overdue) {
                self.start = Some((now, totals));
            }
            return None;
        };
        let (seen, span) = (totals - before, now.since(began).as_secs_f64());
        if gate.waiting > 0 && !is_cold && !std::mem::replace(&mut self.was_binding, true) {
            // The calls that ended so far say nothing about life at the limit.
            self.settle(now);
            return None;
        }

        let (samples, latency) = (seen.samples(), seen.latency().max(SHORTEST_LATENCY));
        let variance = seen.variance().max(self.variance);
        let wanted = (variance / (PRECISION * latency).powi(2)).clamp(12.0, 2000.0);
        let is_full = samples >= wanted && span >= latency.max(SHORTEST_WINDOW);
        let is_long = samples >= 4.0 && span >= (4.0 * latency).max(0.5);
        // The very first calls are the only ones sure to have found the backend empty.
        if !(is_full || is_long || (is_cold && samples >= 4.0)) {
            return None;
        }

        let binds =
            seen.held() > 0.25 * seen.arrivals() || (gate.waiting > 0 && seen.arrivals() == 0.0);
        self.start = Some((now, totals));
        self.was_binding = binds || gate.waiting > 0;
        self.latency = latency;
        self.variance +=
            (seen.variance() - self.variance) * (samples / (samples + wanted)).max(0.2);
        Some(Level {
            inside: if seen.entered() > 0.0 { seen.inside() } else { gate.inside.into() },
            throughput: samples / span.max(SHORTEST_LATENCY),
            latency,
            error: (variance / samples).sqrt(),
            samples,
            lost: seen.lost_share(),
            binds,
            drains: seen.arrivals() < 0.8 * seen.finished(),
        })
    }
}
