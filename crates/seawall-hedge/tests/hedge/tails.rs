//! What hedging gains and costs in the simulator. Pass `--nocapture` to see the figures.

use std::ops::Range;

use seawall_sim::Scenario;

use super::*;

const SEEDS: Range<u64> = 0..20;

/// 1,000 calls a second for 20 s, with workers to spare.
fn traffic(work: &[(f64, Duration)]) -> Scenario {
    let scenario = Scenario { work: work.into(), patience: secs(10), ..Scenario::new(1000, ms(1)) };
    let load = scenario.mean_service();
    scenario.load(load).lasting(secs(20))
}

/// The p99, and the share of calls that the backend got on top of those offered.
fn hedged(scenario: &Scenario, seed: u64, settings: HedgeSettings) -> (Duration, f64) {
    let calls = Rc::new(Cell::new(0));
    let results = scenario.run(seed, |backend| {
        let calls = calls.clone();
        let counted = backend.map_request(move |request| {
            calls.set(calls.get() + 1);
            request
        });
        Hedge::new("test", settings).unwrap().layer(Http::new()).layer(counted)
    });
    let all = results.during(0.0..20.0);
    assert_eq!(all.served(), all.offered);
    (all.p99(), f64::from(calls.get()) / all.offered as f64 - 1.0)
}

#[test]
fn a_slow_two_percent_has_its_p99_cut_fourfold_for_five_percent_more_load() {
    let scenario = traffic(&[(0.98, ms(10)), (0.02, ms(200))]);
    let (mut least_cut, mut most_load) = (f64::MAX, 0.0f64);
    for seed in SEEDS {
        let bare = scenario.run(seed, |backend| backend).during(0.0..20.0).p99();
        let (p99, load) = hedged(&scenario, seed, HedgeSettings::default());
        (least_cut, most_load) = (least_cut.min(bare.div_duration_f64(p99)), most_load.max(load));
    }
    println!("p99 cut at least {least_cut:.1}x, for at most {:.2}% more load", most_load * 100.0);
    assert!(least_cut >= 4.0 && most_load <= 0.05);
}

#[test]
fn a_backend_that_is_slow_for_everyone_gets_at_most_five_percent_more() {
    let turns_slow = traffic(&[(1.0, ms(10))]).from(2, |stage| stage.delay = ms(190));
    for (name, scenario, settings) in [
        ("percentile", turns_slow, HedgeSettings::default()),
        ("fixed", traffic(&[(1.0, ms(200))]), HedgeSettings::default().delay(ms(20))),
    ] {
        let load = |seed| hedged(&scenario, seed, settings.clone()).1;
        let most = SEEDS.map(load).fold(0.0, f64::max);
        println!("slow for everyone, {name} delay: at most {:.2}% more load", most * 100.0);
        assert!(most > 0.0 && most <= 0.05);
    }
}
