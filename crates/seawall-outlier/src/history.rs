//! How one instance has been doing.

use std::time::Duration;

use seawall_core::backoff::doubled;
use seawall_core::time::Tick;

use crate::OutlierSettings;

/// Fewer calls than this give no rate to compare with.
const FEWEST_CALLS: f64 = 5.0;

#[derive(Debug, Default)]
pub(crate) struct History {
    /// Both fade with age.
    successes: f64,
    pub(crate) failures: f64,
    pub(crate) in_a_row: u32,
    /// All successes so far, as of `updated`.
    seen: u64,
    updated: Tick,
    ejections: u32,
    returned: Tick,
}

impl History {
    pub(crate) fn new(now: Tick) -> History {
        History { updated: now, ..History::default() }
    }

    /// Takes in the successes since the last time, as if they had come evenly. That is why a
    /// success needs no clock.
    pub(crate) fn catch_up(&mut self, total: u64, now: Tick, window: Duration) {
        let new = total.saturating_sub(self.seen);
        let age = now.since(self.updated).div_duration_f64(window);
        let mean_weight = if age > 0.0 { -(-age).exp_m1() / age } else { 1.0 };
        self.successes = self.successes * (-age).exp() + new as f64 * mean_weight;
        self.failures *= (-age).exp();
        if new > 0 {
            self.in_a_row = 0;
        }
        (self.seen, self.updated) = (total, now);
    }

    pub(crate) fn fail(&mut self) {
        self.failures += 1.0;
        self.in_a_row = self.in_a_row.saturating_add(1);
    }

    pub(crate) fn failure_rate(&self) -> Option<f64> {
        let calls = self.successes + self.failures;
        (calls >= FEWEST_CALLS).then(|| self.failures / calls)
    }

    /// Wipes the slate, and says when the instance may return.
    pub(crate) fn eject(&mut self, settings: &OutlierSettings, now: Tick) -> Tick {
        if now.since(self.returned) >= settings.max_eject_for {
            self.ejections = 0;
        }
        let length = doubled(settings.eject_for, self.ejections);
        self.ejections = self.ejections.saturating_add(1);
        self.returned = now + length.min(settings.max_eject_for);
        (self.successes, self.failures, self.in_a_row) = (0.0, 0.0, 0);
        self.returned
    }
}
