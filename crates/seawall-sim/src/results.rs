//! What the callers saw.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::Scenario;

const SLICE: Duration = Duration::from_millis(100);

pub(crate) fn slice_at(elapsed: Duration) -> usize {
    (elapsed.as_millis() as u64 / SLICE.as_millis() as u64) as usize
}

/// What a caller makes of an answer that came in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It is what was asked for.
    Served,
    /// It is stale, or a fallback.
    Degraded,
    /// The stage of this name refused the call, or cut it off.
    Rejected(&'static str),
    /// The backend failed.
    Failed,
}

/// The calls that were sent in some span of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// How many were sent.
    pub offered: u64,
    /// How many were refused.
    pub rejected: u64,
    /// How many each stage refused.
    pub rejected_by: BTreeMap<&'static str, u64>,
    /// How many got a stale answer or a fallback.
    pub degraded: u64,
    /// How many got the backend's failure.
    pub failed: u64,
    /// How many had no answer when their caller gave up.
    pub abandoned: u64,
    /// How many calls reached the backend in that span, retries included.
    pub backend_calls: u64,
    /// How many of the critical ones were sent, and how many were served.
    pub critical: (u64, u64),
    /// How many could have been served: the capacity under overload, and otherwise all.
    possible: f64,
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
        self.percentile(99).unwrap_or_default()
    }

    /// The latency that `percent` of the served calls kept within, if any were served.
    pub fn percentile(&self, percent: usize) -> Option<Duration> {
        let rank = (self.latencies.len() * percent / 100).min(self.latencies.len().checked_sub(1)?);
        Some(Duration::from_micros((*self.latencies.clone().select_nth_unstable(rank).1).into()))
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

    /// `answer` comes with its latency, unless the caller gave up.
    pub(crate) fn record(
        &mut self,
        sent: Duration,
        is_critical: bool,
        answer: Option<(Answer, Duration)>,
    ) {
        let Some(slice) = self.0.get_mut(slice_at(sent)) else { return };
        slice.offered += 1;
        slice.possible += f64::from(!slice.is_overloaded);
        slice.critical.0 += u64::from(is_critical);
        match answer {
            Some((Answer::Served, latency)) => {
                slice.latencies.push(latency.as_micros().try_into().unwrap_or(u32::MAX));
                slice.critical.1 += u64::from(is_critical);
            }
            Some((Answer::Rejected(stage), _)) => {
                slice.rejected += 1;
                *slice.rejected_by.entry(stage).or_default() += 1;
            }
            Some((Answer::Degraded, _)) => slice.degraded += 1,
            Some((Answer::Failed, _)) => slice.failed += 1,
            None => slice.abandoned += 1,
        }
    }

    pub(crate) fn with_backend_calls(mut self, calls: Vec<u64>) -> Results {
        self.0.iter_mut().zip(calls).for_each(|(slice, calls)| slice.backend_calls = calls);
        self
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
                for (stage, rejected) in &slice.rejected_by {
                    *sum.rejected_by.entry(stage).or_default() += rejected;
                }
                sum.degraded += slice.degraded;
                sum.failed += slice.failed;
                sum.abandoned += slice.abandoned;
                sum.backend_calls += slice.backend_calls;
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
