//! Compares two throughputs in alternating runs, as the machine's speed drifts.

use std::time::Duration;

use cpu_time::{ProcessTime, ThreadTime};
use tokio::time::Instant;

use crate::quartiles::quartiles;

const ROUNDS: usize = 21;

pub(crate) struct Pair {
    /// Makes one run, with the thing measured or without, and gives the calls a second.
    run: Box<dyn FnMut(bool) -> f64>,
    /// The CPU time of the side that is measured, in user and system mode. Unless that side is nearly
    /// always busy, the other is the bottleneck, and the cost shows only in this.
    cpu: fn() -> Duration,
}

impl Pair {
    /// For servers in this process, under a load from another.
    pub(crate) fn serving(run: impl FnMut(bool) -> f64 + 'static) -> Pair {
        Pair { run: Box::new(run), cpu: || ProcessTime::now().as_duration() }
    }

    /// For clients on this thread.
    pub(crate) fn calling(run: impl FnMut(bool) -> f64 + 'static) -> Pair {
        Pair { run: Box::new(run), cpu: || ThreadTime::now().as_duration() }
    }

    /// The calls a second, and the share of the time that the measured side was busy.
    fn once(&mut self, with: bool) -> (f64, f64) {
        let (began, cpu) = (Instant::now(), (self.cpu)());
        let rate = (self.run)(with);
        (rate, ((self.cpu)() - cpu).div_duration_f64(began.elapsed()))
    }

    pub(crate) fn compare(mut self) -> String {
        let round = |number: usize| {
            let mut runs = [(0.0, 0.0); 2];
            for turn in [number % 2, 1 - number % 2] {
                runs[turn] = self.once(turn == 1);
            }
            runs
        };
        // The first warms up.
        let rounds: Vec<_> = (0..=ROUNDS).map(round).collect::<Vec<_>>().split_off(1);
        let [without, with] = [0, 1].map(|side| quartiles(rounds.iter().map(|it| it[side].0))[1]);
        let kept = |of: fn((f64, f64)) -> f64| {
            let [low, kept, high] =
                quartiles(rounds.iter().map(|it| of(it[1]) / of(it[0]) * 100.0));
            format!("**{kept:.1}%** ({low:.1} to {high:.1})")
        };
        let (by_clock, by_cpu) = (kept(|(rate, _)| rate), kept(|(rate, busy)| rate / busy));
        let nanos = |(rate, busy): (f64, f64)| busy / rate * 1e9;
        let added = quartiles(rounds.iter().map(|it| nanos(it[1]) - nanos(it[0])))[1];
        let busy = [0, 1].map(|side| quartiles(rounds.iter().map(|it| it[side].1 * 100.0))[1]);
        let busy = format!("{:.0}%, {:.0}%", busy[0], busy[1]);
        format!("{without:.0} | {with:.0} | {by_clock} | {by_cpu} | {added:.0} | {busy}")
    }
}
