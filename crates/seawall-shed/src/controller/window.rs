//! Cuts the traffic into windows that are long enough to be believed.

use seawall_core::time::Tick;

use super::baseline::Baseline;
use super::{Occupancy, after};
use crate::traffic::Totals;

/// Differences below this, in seconds, are the scheduler's and not the backend's.
const SHORTEST_LATENCY: f64 = 0.0005;
const SHORTEST_WINDOW: f64 = 0.03;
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
    /// The variance of the latency, as a multiple of its mean squared.
    pub(super) spread: f64,
    pub(super) samples: f64,
    /// The share of calls that timed out or were given up.
    pub(super) lost: f64,
    /// Whether the calls that were served only just made it.
    pub(super) is_close: bool,
    /// Whether the limit held many calls back.
    pub(super) binds: bool,
    /// Whether it held any back.
    pub(super) touches: bool,
    /// Whether calls ended clearly faster than they came, as after a burst.
    pub(super) drains: bool,
}

impl Level {
    /// The latency by Little's law. It follows a new limit at once, while the measured one lags.
    pub(super) fn stay(&self) -> f64 {
        self.inside / self.throughput
    }
}

#[derive(Debug, Default)]
pub(super) struct Sampler {
    /// The open window's start.
    start: Option<(Tick, Totals)>,
    /// No window opens before this.
    settled_at: Tick,
    was_binding: bool,
    latency: f64,
    /// How many latencies a hurried window has lasted.
    laps: Option<u32>,
}

impl Sampler {
    pub(super) fn latency(&self) -> f64 {
        self.latency
    }

    /// Discards the open window, and waits for the calls from before now to end.
    pub(super) fn settle(&mut self, now: Tick) {
        (self.start, self.settled_at, self.laps) = (None, after(now, self.latency), None);
    }

    /// Discards the open window for a short one that opens as soon as the limit is met. Its
    /// throughput can be believed, but its latency is partly that of earlier calls.
    pub(super) fn hurry(&mut self, now: Tick) {
        (self.start, self.settled_at, self.laps) = (None, now, Some(0));
    }

    /// Calls that entered together end together, so a short window must last whole latencies.
    fn may_end(&mut self, span: f64) -> bool {
        let laps = (span / self.latency) as u32;
        self.laps.as_mut().is_none_or(|before| std::mem::replace(before, laps) < laps)
    }

    pub(super) fn poll(
        &mut self,
        now: Tick,
        totals: Totals,
        gate: Occupancy,
        limit: u32,
        baseline: &Baseline,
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
        let spread = seen.variance() / latency.powi(2);
        // Time that calls spend queueing makes a window no better.
        let work = latency.min(2.0 * baseline.latency);
        let (most, longest) = match self.laps {
            Some(_) => (40.0, 0.3),
            None => (2000.0, (4.0 * work).max(0.5)),
        };
        let wanted = (spread.max(baseline.spread) / PRECISION.powi(2))
            .max(if work < 0.03 { 60.0 } else { 15.0 })
            .min(most);
        let is_full = samples >= wanted && span >= work.max(SHORTEST_WINDOW);
        let is_long = samples >= 4.0 && span >= longest;
        let is_due = self.may_end(span) && (is_full || is_long);
        // Each call that is let in meanwhile adds to the work that nobody waits for.
        let is_alarming = samples >= 15.0 && seen.lost_share() > 0.6 && span >= SHORTEST_WINDOW;
        let is_hopeless = samples >= 6.0 && seen.lost_share() == 1.0 && span >= 1.0;
        // The very first calls are the only ones sure to have found the backend empty.
        if !(is_due || is_alarming || is_hopeless || (is_cold && samples >= 4.0)) {
            return None;
        }

        let binds =
            seen.held() > 0.25 * seen.arrivals() || (gate.waiting > 0 && seen.arrivals() == 0.0);
        self.start = Some((now, totals));
        self.was_binding = binds || gate.waiting > 0;
        (self.latency, self.laps) = (latency, None);
        Some(Level {
            inside: if seen.entered() > 0.0 {
                (seen.inside() - f64::from(gate.lingering)).max(1.0)
            } else {
                gate.inside.into()
            },
            throughput: samples / span.max(SHORTEST_LATENCY),
            latency,
            error: latency * (spread / samples).sqrt(),
            spread,
            samples,
            lost: seen.lost_share(),
            is_close: seen.nearness_to_loss() > 0.5,
            binds,
            touches: binds || seen.held() > 0.0,
            drains: seen.arrivals() < 0.8 * seen.finished(),
        })
    }
}
