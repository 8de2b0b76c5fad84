//! What the controller is told about calls. Each thread counts for itself.

use std::ops::Sub;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use seawall_core::meter::bump;
use thread_local::ThreadLocal;

/// Keeps a window's sum of squares inside 64 bits.
const LONGEST_SAMPLE_MICROS: u64 = 100_000_000;

#[derive(Clone, Copy)]
enum Count {
    /// Calls that were let in.
    Entered,
    /// The calls inside, summed over those entries.
    Inside,
    /// Calls that found no room, and waited or were refused.
    Held,
    /// All other arrivals.
    Direct,
    Refused,
    Finished,
    /// Calls whose latency says something about the backend.
    Samples,
    /// Those of them that timed out or were given up.
    Lost,
    Micros,
    LostMicros,
    SquaredMicros,
}

const COUNTS: usize = Count::SquaredMicros as usize + 1;

#[derive(Debug, Default)]
#[repr(align(64))]
struct Own([AtomicU64; COUNTS]);

impl Own {
    #[inline]
    fn add(&self, count: Count, amount: u64) {
        bump(&self.0[count as usize], amount);
    }
}

/// How a call ended, as far as load is concerned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Served,
    Lost,
    /// A quick error, which must not pass for good latency.
    Uninformative,
}

#[derive(Debug, Default)]
pub(crate) struct Traffic(ThreadLocal<Own>);

impl Traffic {
    #[inline]
    pub(crate) fn entered(&self, inside: u32, at_once: bool) {
        let own = self.0.get_or_default();
        own.add(Count::Entered, 1);
        own.add(Count::Inside, inside.into());
        own.add(Count::Direct, at_once.into());
    }

    /// A call that a trigger turns away says nothing about the limit.
    pub(crate) fn held(&self, by_the_limit: bool) {
        self.0.get_or_default().add(if by_the_limit { Count::Held } else { Count::Direct }, 1);
    }

    pub(crate) fn refused(&self) {
        self.0.get_or_default().add(Count::Refused, 1);
    }

    #[inline]
    pub(crate) fn finished(&self, ending: Ending, nanos: u64) {
        let own = self.0.get_or_default();
        own.add(Count::Finished, 1);
        if ending != Ending::Uninformative {
            let micros = (nanos / 1000).min(LONGEST_SAMPLE_MICROS);
            own.add(Count::Samples, 1);
            if ending == Ending::Lost {
                own.add(Count::Lost, 1);
                own.add(Count::LostMicros, micros);
            }
            own.add(Count::Micros, micros);
            own.add(Count::SquaredMicros, micros * micros);
        }
    }

    pub(crate) fn totals(&self) -> Totals {
        self.0.iter().fold(Totals::default(), |sum, own| {
            Totals(std::array::from_fn(|at| sum.0[at].wrapping_add(own.0[at].load(Relaxed))))
        })
    }
}

/// The counts since the beginning or, as the difference of two, over a span.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals([u64; COUNTS]);

impl Sub for Totals {
    type Output = Totals;

    fn sub(self, earlier: Totals) -> Totals {
        Totals(std::array::from_fn(|count| self.0[count].wrapping_sub(earlier.0[count])))
    }
}

impl Totals {
    fn get(&self, count: Count) -> f64 {
        self.0[count as usize] as f64
    }

    fn mean(&self, sum: Count, over: Count) -> f64 {
        self.get(sum) / self.get(over).max(1.0)
    }

    pub(crate) fn arrivals(&self) -> f64 {
        self.get(Count::Direct) + self.get(Count::Held)
    }

    pub(crate) fn entered(&self) -> f64 {
        self.get(Count::Entered)
    }

    pub(crate) fn held(&self) -> f64 {
        self.get(Count::Held)
    }

    pub(crate) fn refused(&self) -> f64 {
        self.get(Count::Refused)
    }

    pub(crate) fn finished(&self) -> f64 {
        self.get(Count::Finished)
    }

    pub(crate) fn samples(&self) -> f64 {
        self.get(Count::Samples)
    }

    pub(crate) fn lost_share(&self) -> f64 {
        self.mean(Count::Lost, Count::Samples)
    }

    /// The served calls' mean latency, as a share of how long the lost ones had run.
    pub(crate) fn nearness_to_loss(&self) -> f64 {
        let served = (self.get(Count::Micros) - self.get(Count::LostMicros))
            / (self.samples() - self.get(Count::Lost));
        served / self.mean(Count::LostMicros, Count::Lost)
    }

    /// How many calls an entering call found inside, itself included.
    pub(crate) fn inside(&self) -> f64 {
        self.mean(Count::Inside, Count::Entered)
    }

    /// In seconds.
    pub(crate) fn latency(&self) -> f64 {
        self.mean(Count::Micros, Count::Samples) / 1e6
    }

    pub(crate) fn variance(&self) -> f64 {
        (self.mean(Count::SquaredMicros, Count::Samples) / 1e12 - self.latency().powi(2)).max(0.0)
    }
}
