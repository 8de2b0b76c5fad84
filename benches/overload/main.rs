//! Goodput under overload, on virtual time, for Seawall's default server and for its peers.
//!
//! `cargo bench --bench overload -- PART` runs only `peers`, `targets` or `random`.

mod chart;
mod peers;
mod random;
mod targets;

use std::sync::Mutex;

use seawall::Seawall;
use seawall_sim::{Results, Scenario};

const SEEDS: [u64; 3] = [1, 2, 3];

fn seawall(scenario: &Scenario, seed: u64) -> Results {
    scenario.run(seed, |backend| Seawall::new().server("bench").layer(backend))
}

/// `work` for each item, on so many threads, in the items' order.
fn in_parallel<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Mutex::new(items.into_iter().collect::<Vec<_>>().into_iter().enumerate());
    let next = || items.lock().unwrap().next();
    let run =
        || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn mean<T>(items: &[T], value: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(value).sum::<f64>() / items.len() as f64
}

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts: [(&str, fn()); 3] =
        [("peers", peers::print), ("targets", targets::print), ("random", random::print)];
    for (name, print) in parts {
        if words.is_empty() || words.iter().any(|word| word == name) {
            print();
        }
    }
}
