//! How fast to drain: one more at a time while that goes well, and far fewer when it does not.

use std::time::Duration;

use seawall_core::backoff::{doubled, jittered};
use seawall_core::time::Tick;

use crate::WriteBehindSettings;

/// Latency that rises by less than this is noise.
const SLACK: Duration = Duration::from_millis(2);
/// Timers are this coarse, so a rate may make up for so much lost time.
const TIMER_GRAIN: Duration = Duration::from_millis(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// Fewer faults in a row may be one bad write, which is no reason to stop the others.
const OUTAGE_STREAK: u32 = 3;

pub(super) struct Pace {
    most: u32,
    backoff: Duration,
    spacing: Duration,
    limit: u32,
    /// Successes since the limit was last looked at, and their total latency.
    round: (u32, Duration),
    /// Whether the limit was reached in this round.
    was_used: bool,
    /// The mean latency of the best round since the limit was last 1.
    unloaded: Duration,
    /// Faults since the last success.
    streak: u32,
    /// When the last delivery was due, which `spacing` counts from.
    last_due: Option<Tick>,
    rests_until: Tick,
}

fn spacing(settings: &WriteBehindSettings) -> Duration {
    settings.rate.map_or(Duration::ZERO, |rate| rate.period / rate.count)
}

impl Pace {
    pub(super) fn new(settings: &WriteBehindSettings) -> Pace {
        Pace {
            most: settings.concurrency,
            backoff: settings.backoff,
            spacing: spacing(settings),
            limit: 1,
            round: (0, Duration::ZERO),
            was_used: false,
            unloaded: Duration::MAX,
            streak: 0,
            last_due: None,
            rests_until: Tick::ZERO,
        }
    }

    /// Takes in settings that may have changed.
    pub(super) fn follow(&mut self, settings: &WriteBehindSettings) {
        (self.most, self.backoff) = (settings.concurrency, settings.backoff);
        (self.limit, self.spacing) = (self.limit.min(self.most), spacing(settings));
    }

    pub(super) fn limit(&self) -> u32 {
        self.limit
    }

    pub(super) fn not_before(&self) -> Tick {
        self.last_due.map_or(Tick::ZERO, |due| due + self.spacing).max(self.rests_until)
    }

    pub(super) fn is_failing(&self) -> bool {
        self.streak > 0
    }

    /// Goes back to one at a time.
    pub(super) fn restart(&mut self) {
        self.limit = 1;
    }

    /// `in_flight` counts the delivery that has started.
    pub(super) fn started(&mut self, now: Tick, in_flight: u32) {
        self.was_used |= in_flight >= self.limit;
        self.last_due = Some(self.not_before().max(now - TIMER_GRAIN));
    }

    pub(super) fn succeeded(&mut self, latency: Duration) {
        self.streak = 0;
        self.round = (self.round.0 + 1, self.round.1 + latency);
        if self.round.0 < self.limit {
            return;
        }
        let (count, total) = std::mem::take(&mut self.round);
        let (mean, was_used) = (total / count, std::mem::take(&mut self.was_used));
        self.unloaded = if self.limit == 1 { mean } else { self.unloaded.min(mean) };
        if mean > self.unloaded * 2 + SLACK {
            self.limit -= self.limit.div_ceil(4);
        } else if was_used {
            // A limit that is not being used has not been shown to be safe.
            self.limit = self.limit.saturating_add(1).min(self.most);
        }
    }

    pub(super) fn faulted(&mut self, now: Tick, retry_after: Option<Duration>) {
        self.streak = self.streak.saturating_add(1);
        self.limit = (self.limit / 2).max(1);
        self.round = (0, Duration::ZERO);
        let own = self.streak.checked_sub(OUTAGE_STREAK).map(|over| self.wait(over.min(6)));
        if let Some(rest) = own.max(retry_after.map(|it| it.min(LONGEST_RETRY_AFTER))) {
            self.rests_until = self.rests_until.max(now + rest);
        }
    }

    /// The backoff after so many doublings, less up to a quarter of jitter.
    pub(super) fn wait(&self, doublings: u32) -> Duration {
        jittered(doubled(self.backoff, doublings.min(8)), 0.25)
    }
}
