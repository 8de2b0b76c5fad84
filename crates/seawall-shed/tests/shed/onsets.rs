//! The first seconds of a trouble, over many seeds.

use std::ops::Range;

use seawall_sim::{Scenario, Tally};

use super::*;

fn each_seed(seeds: u64, scenario: Scenario, seconds: Range<u64>) -> Vec<Tally> {
    let scenario = scenario.lasting(secs(seconds.end));
    let protect = |it| shed(&"test".into(), ShedSettings::default()).layer(Plain::new()).layer(it);
    let judged = seconds.start as f64..seconds.end as f64;
    (1..=seeds).map(|seed| scenario.run(seed, protect).during(judged.clone())).collect()
}

fn mean(runs: &[Tally], figure: fn(&Tally) -> f64) -> f64 {
    runs.iter().map(figure).sum::<f64>() / runs.len() as f64
}

#[test]
fn a_backend_that_suddenly_slows_is_neither_drowned_nor_starved() {
    for (workers, load, slowness) in [(4, 0.7, 4.0), (4, 2.0, 4.0), (20, 0.7, 4.0), (20, 0.7, 2.5)]
    {
        let calm = Scenario { patience: ms(600), ..Scenario::new(workers, ms(20)).load(load) };
        let runs = each_seed(20, calm.from(5, |it| it.slowness = slowness), 5..10);
        let goodput = mean(&runs, Tally::goodput);
        let unanswered = mean(&runs, |it| it.abandoned as f64 / it.offered as f64);
        assert!(goodput > 0.88 && unanswered < 0.13, "{workers}, {load}: {goodput}, {unanswered}");
    }
}

#[test]
fn a_backend_that_slows_with_room_to_spare_gets_more_places() {
    let calm = Scenario { patience: secs(2), ..Scenario::new(1000, ms(10)).load(0.005) };
    for slowed in [
        calm.clone().from(3, |it| it.slowness = 12.0),
        calm.clone().from(3, |it| it.delay = ms(110)),
    ] {
        let goodput = mean(&each_seed(20, slowed, 3..8), Tally::goodput);
        assert!(goodput > 0.97, "{goodput}");
    }
}

#[test]
fn a_cold_start_into_a_wide_backend_gets_past_the_first_limit() {
    let scenario = Scenario { sigma: 1.4, ..Scenario::new(60, ms(6)).load(2.0) };
    let goodput = mean(&each_seed(20, scenario, 0..1), Tally::goodput);
    assert!(goodput > 0.8, "{goodput}");
}

#[test]
fn no_cold_start_into_quick_and_slow_routes_runs_away() {
    let work = vec![(0.9, ms(2)), (0.1, ms(100))];
    let scenario = Scenario { work, patience: secs(1), ..Scenario::new(4, ms(1)).load(4.0) };
    let goodputs: Vec<_> = each_seed(40, scenario, 1..6).iter().map(Tally::goodput).collect();
    assert!(goodputs.iter().all(|&it| it > 0.6), "{goodputs:?}");
}
