//! What the callers saw.

use std::ops::Range;
use std::time::Duration;

use crate::Scenario;

const SLICE: Duration = Duration::from_millis(100);

pub(crate) enum Fate {
    Served(Duration),
    Rejected,
    TimedOut,
}

/// The calls that were sent in some span of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// How many were sent.
    pub offered: u64,
    /// How many were refused.
    pub rejected: u64,
    /// How many of the critical ones were sent, and how many were served.
    pub critical: (u64, u64),
    /// How many could have been served: the capacity under overload, and otherwise all.
    pub possible: f64,
    is_overloaded: bool,
    /// The latency of each that was served in time, in microseconds.
    latencies: Vec<u32>,
}

impl Tally {
    /// How many were answered in time.
    pub fn served(&self) -> u64 {
        self.latencies.len() as u64
    }

    /// Answers in time, as a share of the lesser of what was offered and the capacity.
    pub fn goodput(&self) -> f64 {
        self.served() as f64 / self.possible
    }

    /// The share that was refused.
    pub fn rejected_share(&self) -> f64 {
        self.rejected as f64 / self.offered as f64
    }

    /// The latency that 99% of the served calls kept within.
    pub fn p99(&self) -> Duration {
        let mut latencies = self.latencies.clone();
        latencies.sort_unstable();
        Duration::from_micros(
            latencies.get(latencies.len() * 99 / 100).copied().unwrap_or(0).into(),
        )
    }
}

/// A whole run, in slices of 100 ms.
#[derive(Clone, Debug, PartialEq)]
pub struct Results(Vec<Tally>);

impl Results {
    pub(crate) fn new(scenario: &Scenario) -> Results {
        let slice = |index: u32| {
            let stage = scenario.stage_at((SLICE * index).as_secs_f64());
            let is_overloaded = scenario.offered(stage) > scenario.capacity(stage);
            let possible =
                if is_overloaded { scenario.capacity(stage) * SLICE.as_secs_f64() } else { 0.0 };
            Tally { possible, is_overloaded, ..Tally::default() }
        };
        Results((0..scenario.length.div_duration_f64(SLICE).ceil() as u32).map(slice).collect())
    }

    pub(crate) fn record(&mut self, sent: Duration, is_critical: bool, fate: Fate) {
        let Some(slice) = self.0.get_mut((sent.as_millis() / SLICE.as_millis()) as usize) else {
            return;
        };
        slice.offered += 1;
        slice.possible += f64::from(!slice.is_overloaded);
        slice.critical.0 += u64::from(is_critical);
        match fate {
            Fate::Served(latency) => {
                slice.latencies.push(latency.as_micros().try_into().unwrap_or(u32::MAX));
                slice.critical.1 += u64::from(is_critical);
            }
            Fate::Rejected => slice.rejected += 1,
            Fate::TimedOut => {}
        }
    }

    /// The calls that were sent in these `seconds` of the run.
    pub fn during(&self, seconds: Range<f64>) -> Tally {
        let index =
            |second: f64| ((second / SLICE.as_secs_f64()).round() as usize).min(self.0.len());
        self.0[index(seconds.start)..index(seconds.end)].iter().fold(
            Tally::default(),
            |mut sum, slice| {
                sum.offered += slice.offered;
                sum.rejected += slice.rejected;
                sum.critical =
                    (sum.critical.0 + slice.critical.0, sum.critical.1 + slice.critical.1);
                sum.possible += slice.possible;
                sum.latencies.extend(&slice.latencies);
                sum
            },
        )
    }

    /// All but the first sixth of the run.
    pub fn judged(&self) -> Tally {
        let length = self.0.len() as f64 * SLICE.as_secs_f64();
        self.during(length / 6.0..length)
    }

    /// How many seconds after `second` the goodput is first above 90% for a whole second.
    pub fn recovery_after(&self, second: f64) -> Option<f64> {
        let delays = (0..self.0.len()).map(|slices| slices as f64 * SLICE.as_secs_f64());
        delays
            .into_iter()
            .find(|delay| self.during(second + delay..second + delay + 1.0).goodput() > 0.9)
    }
}
