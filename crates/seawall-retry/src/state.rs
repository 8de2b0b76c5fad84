//! Decides whether and when a failed attempt is followed by another.

use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::budget::Budget;
use seawall_core::meter::{Event, Meter};
use seawall_core::time::Tick;
use seawall_core::{FailureKind, Outcome, Resource, Verdict, shareable};

use crate::RetrySettings;

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) settings: RetrySettings,
    pub(crate) meter: Meter,
    budget: Option<Mutex<Budget>>,
}

shareable!(State);

/// Where one call stands.
#[derive(Debug)]
pub(crate) struct Tries {
    pub(crate) made: u32,
    pub(crate) idempotent: bool,
    /// Whether an earlier attempt may have reached the dependency.
    pub(crate) sent: bool,
    /// Zero until the first wait.
    pub(crate) began: Tick,
    pub(crate) deadline: Tick,
}

impl State {
    pub(crate) fn new(resource: &Resource, settings: RetrySettings) -> State {
        let budget = |share| Mutex::new(Budget::new(share, settings.reserve, Tick::now()));
        let budget = settings.budget.map(|share| budget(share.fraction()));
        State { settings, meter: Meter::new(resource, "retry"), budget }
    }

    /// When to try again after `verdict`, leaving the budget aside.
    pub(crate) fn next_try(&self, tries: &Tries, verdict: &Verdict, now: Tick) -> Option<Tick> {
        let settings = &self.settings;
        let by_choice =
            settings.server_errors && verdict.outcome == Outcome::Failure(FailureKind::Server);
        let wanted = (verdict.transient || by_choice) && tries.made < settings.attempts;
        if !wanted || (verdict.sent && !tries.idempotent) {
            return None;
        }
        let wait = match verdict.retry_after {
            // Never sooner than asked, and spread out, as everybody was asked the same.
            Some(asked) => asked.saturating_add(settings.delay(1).min(asked / 2)),
            None => settings.delay(tries.made),
        };
        let within = settings.within.or(RetrySettings::DEFAULT_WITHIN).unwrap_or(Duration::MAX);
        Some(now + wait).filter(|&at| at <= tries.began + within && at < tries.deadline)
    }

    pub(crate) fn pay(&self, now: Tick) -> bool {
        let successes = || self.meter.total(Event::Success);
        let paid = self.budget.as_ref().is_none_or(|it| it.lock().withdraw(successes(), now));
        if !paid {
            self.meter.count(Event::BudgetSpent);
        }
        paid
    }
}
