//! Goodput under overload, on virtual time, for Seawall's default server and for its peers.
//!
//! `cargo bench --bench overload -- PART` runs only `peers`, `targets` or `random`.

mod chart;
mod peers;
mod random;
mod targets;

use seawall::Seawall;
use seawall_sim::{Results, Scenario, in_parallel};

const SEEDS: [u64; 3] = [1, 2, 3];

fn seawall(scenario: &Scenario, seed: u64) -> Results {
    scenario.run(seed, |backend| Seawall::new().server("bench").layer(backend))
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
