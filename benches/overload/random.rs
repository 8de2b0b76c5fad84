//! Scenarios drawn at random, from seeds that the controller was not tuned on.

use std::time::Duration;

use seawall_sim::Scenario;

use crate::{cores, in_parallel, seawall};

const SEEDS: std::ops::Range<u64> = 9000..9200;
/// The fastest scenarios would send a billion calls in a minute. They get a shorter run, in which
/// the cold start weighs more.
const MOST_CALLS: f64 = 1_500_000.0;

fn drawn(seed: u64) -> Scenario {
    let scenario = Scenario::random(seed);
    let shortest = (300.0 * scenario.mean_service()).clamp(1.8, 60.0);
    let seconds = (MOST_CALLS / scenario.offered(&scenario.stages[0])).clamp(shortest, 60.0);
    scenario.lasting(Duration::from_millis((seconds / 0.6).round() as u64 * 600))
}

pub(crate) fn print() {
    let mut runs = in_parallel(cores(), SEEDS, |seed| {
        let seen = seawall(&drawn(seed), seed).judged();
        (seen.goodput() * 100.0, seen.rejected_share() * 100.0, drawn(seed))
    });
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!(
        "\n| {} random scenarios | goodput | workers | service | sigma | load | patience | run |",
        runs.len()
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (rank, index) in [
        ("worst", 0),
        ("second worst", 1),
        ("5th percentile", runs.len() / 20),
        ("median", runs.len() / 2),
    ] {
        let (goodput, _, it) = &runs[index];
        let (stage, service) = (it.stages[0], it.mean_service());
        println!(
            "| {rank} | {goodput:.1}% | {} | {:.0} ms | {:.2} | {:.1}x | {:.0}x | {:.0} s |",
            stage.workers,
            service * 1e3,
            it.sigma,
            stage.load,
            it.patience.as_secs_f64() / service,
            it.length.as_secs_f64()
        );
    }
    let calm = runs.iter().filter(|run| run.2.stages[0].load <= 0.8);
    let most = calm.clone().map(|run| run.1).fold(0.0, f64::max);
    println!("\nThe {} with a load of 0.8x or less had at most {most:.2}% rejected.", calm.count());
}
