//! Tells a bad key from bad luck.
//!
//! A failure is a strike only if a call that began after the key's last strike has succeeded, so an
//! outage gives a key one strike at most. A key is bad once its strikes are too many for chance,
//! at the rate at which other calls fail.

use std::time::Duration;

use seawall_core::time::Tick;

/// How unlikely a run of strikes must be. A service may make a billion calls.
const CHANCE: f64 = 1e-9;
/// A paused key gets a trial for so many successes of others, which keeps it to a fifth of the
/// calls that a breaker sees.
const SUCCESSES_PER_TRIAL: u64 = 4;
/// It gets one this often in any case, as there may be no other calls.
const TRIAL_GAP: Duration = Duration::from_secs(1);
const NOISE_PERIOD: Duration = Duration::from_secs(10);

/// How all calls have gone so far.
#[derive(Clone, Copy)]
pub(crate) struct Totals {
    pub(crate) successes: u64,
    /// This also numbers the failures.
    pub(crate) failures: u64,
    /// The last failure after which a call has begun and succeeded.
    pub(crate) outlived: u64,
}

/// A key whose last call failed.
#[derive(Clone, Copy)]
pub(crate) struct Suspect {
    pub(crate) in_a_row: u32,
    strikes: u32,
    last_strike: u64,
    /// The totals at its first strike, and its own failures since.
    since: Totals,
    own: u64,
    /// When it last failed or had a trial, and the successes by then.
    tried: (Tick, u64),
}

impl Suspect {
    pub(crate) fn new(totals: Totals, now: Tick) -> Suspect {
        let (last_strike, tried) = (totals.failures, (now, totals.successes));
        Suspect { in_a_row: 1, strikes: 1, last_strike, since: totals, own: 0, tried }
    }

    /// The failures and successes of other keys since its first strike.
    fn others(&self, totals: Totals) -> (u64, u64) {
        let failures = (totals.failures - self.since.failures).saturating_sub(self.own);
        (failures, totals.successes.saturating_sub(self.since.successes))
    }

    pub(crate) fn failed_again(mut self, totals: Totals, now: Tick) -> Suspect {
        (self.in_a_row, self.own) = (self.in_a_row.saturating_add(1), self.own + 1);
        self.tried = (now, totals.successes);
        let (failures, successes) = self.others(totals);
        if failures >= 10 && failures > successes {
            // That is an outage. It neither counts against the key nor excuses it later.
            return Suspect { in_a_row: self.in_a_row, ..Suspect::new(totals, now) };
        }
        if totals.outlived >= self.last_strike {
            (self.strikes, self.last_strike) = (self.strikes.saturating_add(1), totals.failures);
        }
        self
    }

    pub(crate) fn is_bad(&self, totals: Totals, noise: f64, fewest: u32) -> bool {
        let (failures, successes) = self.others(totals);
        // Laplace's estimate, so that a few successes do not pass for perfect health.
        let rate = (failures + 1) as f64 / (failures + successes + 2) as f64;
        self.strikes >= fewest && rate.max(noise).powf(self.strikes.into()) <= CHANCE
    }

    /// Takes the trial that is due, or says how long until one is.
    pub(crate) fn take_trial(&mut self, successes: u64, now: Tick) -> Result<(), Duration> {
        let due = self.tried.0 + TRIAL_GAP;
        if now < due && successes < self.tried.1 + SUCCESSES_PER_TRIAL {
            return Err(due.since(now));
        }
        self.tried = (now, successes);
        Ok(())
    }
}

/// The recent failures of keys that went on to succeed.
#[derive(Default)]
pub(crate) struct Noise {
    began: Tick,
    /// For the last period and this one: the successes before it, and such failures in it.
    periods: [(u64, u64); 2],
}

impl Noise {
    /// Adds `failures`, and gives the share of calls that fail so.
    pub(crate) fn note(&mut self, failures: u32, successes: u64, now: Tick) -> f64 {
        if now.since(self.began) >= NOISE_PERIOD {
            (self.began, self.periods) = (now, [self.periods[1], (successes, 0)]);
        }
        self.periods[1].1 += u64::from(failures);
        let [(before, earlier), (_, later)] = self.periods;
        let failures = earlier + later;
        failures as f64 / (failures + successes.saturating_sub(before)).max(1) as f64
    }
}
