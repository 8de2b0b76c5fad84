//! Decides when a call is slow, and whether it may be hedged.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::budget::Budget;
use seawall_core::latency::Latencies;
use seawall_core::meter::{Event, Gauge, Meter};
use seawall_core::time::Tick;
use seawall_core::{Outcome, Resource, Verdict, shareable};

use crate::HedgeSettings;

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) settings: HedgeSettings,
    pub(crate) meter: Meter,
    /// Absent when the delay is fixed.
    latencies: Option<Arc<Latencies>>,
    budget: Mutex<Budget>,
    paused_until: AtomicU64,
}

shareable!(State);

impl State {
    pub(crate) fn new(resource: &Resource, settings: HedgeSettings) -> State {
        let latencies =
            settings.delay.is_none().then(|| Arc::new(Latencies::new(settings.percentile)));
        let gauge = latencies.clone().map(|latencies| {
            let read = move || latencies.estimate().unwrap_or_default().as_secs_f64();
            ("hedge_delay_seconds", Box::new(read) as Gauge)
        });
        // With nothing to begin with, the share holds over a run of any length.
        let budget = Budget::new(settings.budget.fraction(), settings.reserve, Tick::now()).spent();
        State {
            meter: Meter::with_gauges(resource, "hedge", gauge.into_iter().collect()),
            settings,
            latencies,
            budget: Mutex::new(budget),
            paused_until: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(crate) fn delay(&self) -> Option<Duration> {
        self.latencies.as_ref().map_or(self.settings.delay, |latencies| latencies.estimate())
    }

    /// Counts a call that succeeded. `began` is zero unless it was timed. If its hedge won, the
    /// first attempt took at least this long, which is all that a percentile needs to know.
    #[inline]
    pub(crate) fn succeeded(&self, began: Tick) {
        self.meter.count(Event::Success);
        if let Some(latencies) = self.latencies.as_ref().filter(|_| began != Tick::ZERO) {
            let now = Tick::now();
            latencies.record(now.since(began), now);
        }
    }

    /// Stops hedging for a while if an attempt's `verdict` asks for less load, as a 429 does too.
    #[cold]
    pub(crate) fn failed(&self, verdict: &Verdict) {
        let is_over_quota =
            verdict.outcome == Outcome::Ignored && verdict.transient && verdict.sent;
        if verdict.outcome == Outcome::Overload || is_over_quota {
            self.paused_until.fetch_max((Tick::now() + self.settings.pause).0, Relaxed);
        }
    }

    /// Pays for a hedge, if one may be sent now.
    pub(crate) fn allow(&self) -> bool {
        let now = Tick::now();
        if now.0 < self.paused_until.load(Relaxed) || self.meter.resource().down_until().is_some() {
            self.meter.count(Event::Overload);
            return false;
        }
        let paid = self.budget.lock().withdraw(self.meter.total(Event::Success), now);
        if !paid {
            self.meter.count(Event::BudgetSpent);
        }
        paid
    }
}
