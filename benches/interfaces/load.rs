//! Rounds of calls from tasks that each make one call after another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use cpu_time::{ProcessTime, ThreadTime};
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::backend::{Backend, Mood};
use crate::hosts::Caller;

/// Short, so that the machine's speed is the same for both rounds of a pair.
const ROUND: Duration = Duration::from_millis(3);
/// A prime, so that each user has a turn, in an order that no cache can follow.
const STRIDE: u64 = 2_654_435_761;
/// So many that each thread ends one of them.
const LAST_TASKS: u64 = 8;

pub(crate) struct Load {
    pub(crate) caller: Caller,
    pub(crate) around: for<'a> fn(BoxFuture<'a, bool>) -> BoxFuture<'a, bool>,
    pub(crate) users: u64,
    pub(crate) tasks: u64,
    /// A backend that is stuck until every task has begun.
    pub(crate) gate: Option<Backend>,
    pub(crate) tally: Tally,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) calls: u64,
    pub(crate) successes: u64,
    took: Duration,
}

impl Load {
    /// Makes about as many calls as the last ones suggest will fill a round.
    pub(crate) fn round(&mut self) -> f64 {
        self.run((self.tally.calls as f64 * ROUND.div_duration_f64(self.tally.took)) as u64)
    }

    /// Makes at least so many calls, and gives the CPU time of each in nanoseconds.
    pub(crate) fn run(&mut self, calls: u64) -> f64 {
        let Load { around, users, tasks, gate, .. } = *self;
        let (each, first) = (calls.div_ceil(tasks).max(1), self.tally.calls);
        let shared = Arc::new((self.caller.clone(), AtomicU64::new(tasks), AtomicU64::new(tasks)));
        let task = move |index| {
            let shared = shared.clone();
            async move {
                let (caller, to_begin, to_end) = &*shared;
                if to_begin.fetch_sub(1, Relaxed) == 1 {
                    gate.inspect(|it| it.set(Mood::Well));
                }
                let mut successes = 0;
                for number in (0..each).map(|turn| first + index * each + turn) {
                    successes += u64::from(around(caller.call(number * STRIDE % users)).await);
                    // Calls that are refused never wait, and would starve Seawall's own tasks.
                    tokio::task::coop::consume_budget().await;
                }
                // The process's clock lacks a running thread's time until that reads its own.
                if to_end.fetch_sub(1, Relaxed) <= LAST_TASKS {
                    ThreadTime::now();
                }
                successes
            }
        };
        gate.inspect(|it| it.set(Mood::Stuck));
        let round = tokio::spawn(async move {
            let (began, cpu) = (Instant::now(), ProcessTime::now());
            let successes = (0..tasks).map(task).collect::<JoinSet<_>>().join_all().await;
            (successes.iter().sum::<u64>(), cpu.elapsed(), began.elapsed())
        });
        let (successes, cpu, took) = Handle::current().block_on(round).unwrap();
        self.tally.calls += tasks * each;
        self.tally.successes += successes;
        self.tally.took += took;
        cpu.as_nanos() as f64 / (tasks * each) as f64
    }
}
