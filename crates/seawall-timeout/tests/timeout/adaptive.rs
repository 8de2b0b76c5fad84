//! The self-adapting limit. Pass `--nocapture` to see the figures.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use seawall_breaker::Breaker;
use seawall_core::Percent;
use seawall_core::time::Tick;
use seawall_sim::{Backend, Results, Scenario};

use super::*;

const SEEDS: Range<u64> = 0..20;
/// The second at which the dependency changes.
const CHANGE: u64 = 5;

fn adaptive(settings: AdaptiveSettings) -> Timeout {
    Timeout::new("test", TimeoutSettings::default().attempt(settings)).unwrap()
}

/// 1,000 calls a second of 10 ms each, with workers to spare.
fn healthy(seconds: u64) -> Scenario {
    Scenario { patience: secs(20), ..Scenario::new(1000, ms(10)).load(0.01).lasting(secs(seconds)) }
}

/// Runs behind a breaker, with calls that take `then` from the change on. Also gives how many
/// calls reached the dependency between the change and the breaker's first opening.
fn run(seed: u64, seconds: u64, then: Duration) -> (Results, u32) {
    let reached = Rc::new(Cell::new(0));
    let results = healthy(seconds).run(seed, |before| {
        let after = Backend::new(&Scenario::new(1000, then), seed + 1000);
        let resource = Resource::from("test");
        let breaker = Breaker::new(&resource, Default::default()).unwrap();
        let (change, reached, opened) = (Tick::now() + secs(CHANGE), reached.clone(), resource);
        let backend = service_fn(move |request| {
            if Tick::now() < change {
                return before.clone().call(request);
            }
            if then > secs(60) && opened.snapshot().count("breaker", Event::Opened) == 0 {
                reached.set(reached.get() + 1);
            }
            after.clone().call(request)
        });
        (breaker.layer(Http::new()), adaptive(Default::default()).layer(Http::new())).layer(backend)
    });
    (results, reached.get())
}

#[test]
fn a_hang_opens_the_breaker_within_200_calls() {
    let worst = SEEDS.map(|seed| run(seed, CHANGE + 1, secs(3600)).1).max().unwrap();
    println!("at most {worst} calls reached a hung dependency");
    assert!((10..=200).contains(&worst));
}

#[test]
fn under_one_healthy_call_in_a_thousand_is_cut() {
    let cut = |seed| run(seed, 20, ms(10)).0.during(0.0..20.0).rejected_share();
    let worst = SEEDS.map(cut).fold(0.0, f64::max);
    println!("at most {:.3}% of healthy calls were cut", worst * 100.0);
    assert!(worst < 0.001);
}

#[test]
fn calls_succeed_again_within_ten_seconds_of_a_lasting_slowdown() {
    // At 50 times, every call times out and the breaker opens.
    for factor in [5, 50] {
        let recovery = |seed| {
            let (results, _) = run(seed, CHANGE + 12, ms(10) * factor);
            let is_bad = |tenth: &u32| {
                let from = CHANGE as f64 + f64::from(*tenth) / 10.0;
                results.during(from..from + 1.0).rejected_share() > 0.01
            };
            (0..=110).rfind(is_bad).map_or(0.0, |tenth| f64::from(tenth + 1) / 10.0)
        };
        let worst = SEEDS.map(recovery).fold(0.0, f64::max);
        println!("{factor}x slower: 99% succeed for good after at most {worst} s");
        assert!(worst <= 10.0);
    }
}

async fn repeat(timeout: &Timeout, count: u32, ask: Ask) {
    let mut service = timeout.layer(Plain::new()).layer(Mock::new());
    for _ in 0..count {
        let _ = service.call(ask).await;
    }
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    Contract::of(|_| adaptive(Default::default()).layer(Plain::new())).check().await;
    fits_hosts(adaptive(Default::default()).layer(Http::new())).await;
}

#[tokio::test(start_paused = true)]
async fn the_limit_stays_between_floor_and_ceiling() {
    let timeout = adaptive(AdaptiveSettings::default().floor(ms(20)).ceiling(ms(500)));
    repeat(&timeout, 50, Ask::SucceedAfter(ms(1))).await;
    assert_eq!(timeout.limit(), Some(ms(500)));
    repeat(&timeout, 200, Ask::SucceedAfter(ms(1))).await;
    assert_eq!(timeout.limit(), Some(ms(20)));
    repeat(&timeout, 50, Ask::Hang).await;
    assert_eq!(timeout.limit(), Some(ms(500)));
    repeat(&timeout, 30_000, Ask::SucceedAfter(ms(1))).await;
    assert_eq!(timeout.limit(), Some(ms(20)));
}

#[tokio::test(start_paused = true)]
async fn quick_failures_do_not_shorten_it() {
    let timeout = adaptive(Default::default());
    repeat(&timeout, 200, Ask::SucceedAfter(ms(100))).await;
    let learnt = timeout.limit().unwrap();
    assert!((ms(300)..ms(320)).contains(&learnt));
    repeat(&timeout, 50_000, Ask::FailAfter(ms(1))).await;
    assert_eq!(timeout.limit(), Some(learnt));
}

#[tokio::test(start_paused = true)]
async fn calls_that_time_out_count() {
    let timeout = adaptive(Default::default());
    repeat(&timeout, 1000, Ask::SucceedAfter(ms(5))).await;
    // Each slow call meets the usual limit, as the quick ones between them undo any stretch.
    for _ in 0..100 {
        repeat(&timeout, 1, Ask::SucceedAfter(ms(400))).await;
        repeat(&timeout, 9, Ask::SucceedAfter(ms(5))).await;
    }
    assert!(timeout.limit().unwrap() > ms(400));
}

#[test]
fn a_bad_setting_is_named() {
    let good = AdaptiveSettings::default;
    for (settings, field) in [
        (good().percentile(Percent(100.0)), "attempt.percentile"),
        (good().margin(f64::NAN), "attempt.margin"),
        (good().margin(1.0), "attempt.margin"),
        (good().floor(ms(0)), "attempt.floor"),
        (good().ceiling(ms(1)), "attempt.ceiling"),
    ] {
        let error = TimeoutSettings::default().attempt(settings).validate().unwrap_err();
        assert_eq!(error.field(), field);
    }
}
