//! The same scenarios for each limiter.

use std::sync::Arc;
use std::time::Duration;

use congestion_limiter::limiter::{DefaultLimiter, Limiter, Outcome};
use http::Request;
use seawall_sim::{Backend, Body, Results, Scenario, Tally};
use tower::load_shed::LoadShed;
use tower::{Layer, ServiceExt};
use tower_resilience::adaptive::{AdaptiveLimiterLayer, Aimd, Vegas};

use crate::{SEEDS, chart, cores, in_parallel, mean};

struct Contender {
    name: &'static str,
    /// It reads the system's clock, and so runs once, for a fifth of the time, in real time.
    real_time: bool,
    run: fn(&Scenario, u64) -> Results,
}

/// This limiter has no layer. It is told that a call which takes too long means overload.
fn congestion_limiter(scenario: &Scenario, seed: u64) -> Results {
    let patience = scenario.patience - Duration::from_millis(1);
    scenario.run(seed, |backend: Backend| {
        let limiter = Arc::new(DefaultLimiter::new(
            congestion_limiter::limits::Aimd::new_with_initial_limit(10),
        ));
        tower::service_fn(move |request: Request<Body>| {
            let (limiter, backend) = (limiter.clone(), backend.clone());
            async move {
                let token = limiter.try_acquire().await.ok_or(())?;
                let answer = tokio::time::timeout(patience, backend.oneshot(request)).await;
                limiter
                    .release(
                        token,
                        Some(if answer.is_ok() { Outcome::Success } else { Outcome::Overload }),
                    )
                    .await;
                answer.map(Result::unwrap).map_err(drop)
            }
        })
    })
}

const CONTENDERS: [Contender; 6] = [
    Contender { name: "Seawall, defaults", real_time: false, run: crate::seawall },
    Contender {
        name: "no protection",
        real_time: false,
        run: |it, seed| it.run(seed, |backend| backend),
    },
    Contender {
        name: "tower limit 32 + load shed",
        real_time: false,
        run: |it, seed| {
            it.run(seed, |backend| LoadShed::new(tower::limit::ConcurrencyLimit::new(backend, 32)))
        },
    },
    Contender {
        name: "tower-resilience AIMD",
        real_time: true,
        run: |it, seed| {
            let layer = AdaptiveLimiterLayer::new(Aimd::builder().build().unwrap());
            it.run_in_real_time(seed, |backend| LoadShed::new(layer.layer(backend)))
        },
    },
    Contender {
        name: "tower-resilience Vegas",
        real_time: true,
        run: |it, seed| {
            let layer = AdaptiveLimiterLayer::new(Vegas::builder().build().unwrap());
            it.run_in_real_time(seed, |backend| LoadShed::new(layer.layer(backend)))
        },
    },
    Contender { name: "congestion-limiter AIMD", real_time: false, run: congestion_limiter },
];

impl Contender {
    fn measure(&self, mut scenario: Scenario) -> Vec<Tally> {
        if self.real_time {
            scenario.length /= 5;
            scenario.stages.iter_mut().for_each(|stage| stage.from /= 5);
        }
        let judge = |&seed: &u64| match ((self.run)(&scenario, seed), &scenario.stages[..]) {
            (results, [_, dip, after]) => {
                results.during(dip.from.as_secs_f64()..after.from.as_secs_f64())
            }
            (results, _) => results.judged(),
        };
        SEEDS[..if self.real_time { 1 } else { SEEDS.len() }].iter().map(judge).collect()
    }
}

pub(crate) fn print() {
    let names = ["surge 10x", "dip", "wide 3x", "narrow 3x", "mixed 3x"];
    let scenarios = [
        Scenario::calm().load(10.0),
        Scenario::dip(),
        Scenario::wide().load(3.0),
        Scenario::narrow().load(3.0),
        Scenario::mixed().load(3.0),
        Scenario::calm(),
    ];
    println!(
        "\n| Goodput in % / p99 in ms | {} | wrongly rejected, calm 0.8x |",
        names.join(" | ")
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut rows = Vec::new();
    for contender in &CONTENDERS {
        let threads = if contender.real_time { scenarios.len() } else { cores() };
        let mut seen =
            in_parallel(threads, scenarios.clone(), |scenario| contender.measure(scenario));
        let wrongly = mean(&seen.pop().unwrap(), Tally::rejected_share) * 100.0;
        let goodputs: Vec<_> = seen.iter().map(|runs| mean(runs, Tally::goodput) * 100.0).collect();
        let p99s = seen.iter().map(|runs| mean(runs, |run| run.p99().as_secs_f64() * 1e3));
        let cells: String = goodputs
            .iter()
            .zip(p99s)
            .map(|(goodput, p99)| format!(" {goodput:.1} / {p99:.0} |"))
            .collect();
        println!(
            "| {}{} |{cells} {wrongly:.2}% |",
            contender.name,
            if contender.real_time { " (real time)" } else { "" }
        );
        rows.push((contender.name, goodputs));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/overload.svg");
    std::fs::write(path, chart::draw(&names, &rows)).unwrap();
}
