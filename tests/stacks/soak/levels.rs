//! What must not grow, and what must return to zero.

use std::alloc::System;
use std::fmt;

use seawall::Seawall;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// From so many rounds on, bounded caches are full, and the medians hardly differ by chance.
const MANY_ROUNDS: usize = 300;

/// Something that must level off.
struct Level {
    name: &'static str,
    read: fn() -> usize,
    /// By how much it may grow in a short run, and in a long one.
    slack: [usize; 2],
}

const LEVELS: &[Level] = &[
    Level { name: "heap bytes", read: heap, slack: [1 << 20, 192 << 10] },
    Level { name: "tasks", read: tasks, slack: [40, 6] },
    #[cfg(target_os = "linux")]
    Level { name: "threads", read: || entries("/proc/self/task"), slack: [20, 4] },
    #[cfg(target_os = "linux")]
    Level { name: "descriptors", read: || entries("/proc/self/fd"), slack: [40, 6] },
];

fn heap() -> usize {
    let heap = HEAP.stats();
    heap.bytes_allocated.saturating_sub(heap.bytes_deallocated)
}

pub(crate) fn tasks() -> usize {
    tokio::runtime::Handle::current().metrics().num_alive_tasks()
}

#[cfg(target_os = "linux")]
fn entries(folder: &str) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

/// A reading of each level.
pub(crate) struct Levels([usize; LEVELS.len()]);

impl Levels {
    pub(crate) fn now() -> Levels {
        Levels(std::array::from_fn(|at| (LEVELS[at].read)()))
    }
}

impl fmt::Debug for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(LEVELS.iter().map(|level| level.name).zip(self.0)).finish()
    }
}

/// Compares the last third of the rounds with the second. The first is for warming up.
pub(crate) fn assert_flat(rounds: &[Levels]) {
    for (at, Level { name, slack, .. }) in LEVELS.iter().enumerate() {
        let [first, early, late] = [0, 1, 2].map(|third| {
            let window = &rounds[rounds.len() * third / 3..rounds.len() * (third + 1) / 3];
            let mut window: Vec<_> = window.iter().map(|levels| levels.0[at]).collect();
            window.sort_unstable();
            window[(window.len() - 1) / 2]
        });
        println!("{name}, the median of each third: {first}, {early}, {late}");
        let slack = slack[usize::from(rounds.len() >= MANY_ROUNDS)];
        assert!(late <= early + slack, "{name} grew from {early} to {late}");
    }
}

/// The gauges of work in progress that are not at zero.
pub(crate) fn busy_gauges(wall: &Seawall) -> Vec<String> {
    let mut busy = Vec::new();
    for resource in wall.registry().snapshot() {
        for stage in resource.stages.keys() {
            for gauge in ["in_flight", "queued", "backlog", "backlog_bytes", "parked"] {
                let level = resource.gauge(stage, gauge).filter(|&level| level != 0.0);
                busy.extend(level.map(|it| format!("{} {stage} {gauge} = {it}", resource.name)));
            }
        }
    }
    busy
}
