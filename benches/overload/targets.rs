//! What the default server is held to, beyond the comparison with its peers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use seawall::Seawall;
use seawall::defer::Job;
use seawall_sim::{Results, Scenario, Tally};

use crate::{SEEDS, cores, in_parallel, mean, seawall};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn each_seed<R: Send>(run: impl Fn(u64) -> R + Sync) -> Vec<R> {
    in_parallel(cores(), SEEDS, run)
}

fn percent(tallies: &[Tally], share: fn(&Tally) -> f64) -> f64 {
    mean(tallies, share) * 100.0
}

fn overloads() {
    println!(
        "\n| Overload | goodput | worst seed | p99 | goodput through a default client |\n|---|--:|--:|--:|--:|"
    );
    let surge = |load| Scenario::calm().load(load);
    for (name, scenario, span) in [
        ("surge 1.1x", surge(1.1), 10.0..60.0),
        ("surge 2x", surge(2.0), 10.0..60.0),
        ("surge 5x", surge(5.0), 10.0..60.0),
        ("surge 10x", surge(10.0), 10.0..60.0),
        ("dip, during", Scenario::dip(), 20.0..40.0),
        ("dip, after", Scenario::dip(), 40.0..60.0),
        ("wide 3x", Scenario::wide().load(3.0), 10.0..60.0),
        ("narrow 3x", Scenario::narrow().load(3.0), 10.0..60.0),
        ("mixed 3x", Scenario::mixed().load(3.0), 10.0..60.0),
    ] {
        let direct = each_seed(|seed| seawall(&scenario, seed).during(span.clone()));
        let chain = |backend| {
            Seawall::new().client("bench").layer(Seawall::new().server("bench").layer(backend))
        };
        let through = each_seed(|seed| scenario.run(seed, chain).during(span.clone()));
        let worst = direct.iter().map(Tally::goodput).fold(f64::MAX, f64::min) * 100.0;
        let p99 = mean(&direct, |it| it.p99().as_secs_f64() * 1e3);
        let (goodput, through) =
            (percent(&direct, Tally::goodput), percent(&through, Tally::goodput));
        println!("| {name} | {goodput:.1}% | {worst:.1}% | {p99:.0} ms | {through:.1}% |");
    }
}

fn wrong_rejections() {
    println!("\n| With room to spare | rejected | p99 |\n|---|--:|--:|");
    let two_endpoints = Scenario {
        work: vec![(0.5, Duration::from_millis(5)), (0.5, secs(5))],
        sigma: 0.0,
        patience: secs(30),
        ..Scenario::new(10_000, secs(1)).load(0.05)
    };
    for (name, scenario) in [
        ("calm 0.5x", Scenario::calm().load(0.5)),
        ("calm 0.8x", Scenario::calm()),
        ("wide 0.8x", Scenario::wide()),
        ("narrow 0.5x", Scenario::narrow().load(0.5)),
        ("mixed 0.7x", Scenario::mixed().load(0.7)),
        ("shift", Scenario::shift()),
        ("one request a second", Scenario::calm().load(1.0 / 1600.0)),
        ("a 5 s endpoint beside a 5 ms one, 100 calls a second each", two_endpoints),
        (
            "calls that take 200 ms, a quarter of them too long for their callers",
            Scenario::new(10_000, Duration::from_millis(200)).load(0.01),
        ),
    ] {
        let seen = each_seed(|seed| seawall(&scenario, seed).judged());
        let p99 = mean(&seen, |it| it.p99().as_secs_f64() * 1e3);
        println!("| {name} | {:.3}% | {p99:.0} ms |", percent(&seen, Tally::rejected_share));
    }
}

fn steps() {
    println!(
        "\n| Seconds until goodput is back above 90%, worst seed | first step | second step |\n|---|--:|--:|"
    );
    let up_and_down = |scenario: Scenario, load| {
        scenario.load(0.5).from(20, |it| it.load = load).from(40, |it| it.load = 0.5)
    };
    for (name, scenario) in [
        ("calm: load from 0.5x to 10x and back", up_and_down(Scenario::calm(), 10.0)),
        ("wide: load from 0.5x to 3x and back", up_and_down(Scenario::wide(), 3.0)),
        ("narrow: load from 0.5x to 3x and back", up_and_down(Scenario::narrow(), 3.0)),
        ("mixed: load from 0.5x to 3x and back", up_and_down(Scenario::mixed(), 3.0)),
        ("dip: 16 workers, 4, 16", Scenario::dip()),
        (
            "surge 5x: 16 workers, 64, 8",
            Scenario::calm().load(5.0).from(20, |it| it.workers = 64).from(40, |it| it.workers = 8),
        ),
    ] {
        let runs = each_seed(|seed| seawall(&scenario, seed));
        let worst = |step| {
            runs.iter()
                .map(|run| run.recovery_after(step).unwrap_or(f64::INFINITY))
                .fold(0.0, f64::max)
        };
        println!("| {name} | {:.1} | {:.1} |", worst(20.0), worst(40.0));
    }
}

/// A surge from 20 s to 40 s, beside `jobs` that each keep a worker busy for 30 s.
fn with_jobs(jobs: u32, seed: u64) -> (Results, u32) {
    let scenario = Scenario::calm()
        .load(0.3)
        .from(20, |it| it.load = 5.0)
        .from(40, |it| it.load = 0.3)
        .lasting(secs(90));
    let (wall, finished) = (Seawall::new(), Arc::new(AtomicU32::new(0)));
    let scheduler = wall.scheduler();
    let results = scenario.run(seed, |backend| {
        for job in 0..jobs {
            let (backend, finished) = (backend.clone(), finished.clone());
            let work = move |run: seawall::defer::Run| {
                let (backend, finished) = (backend.clone(), finished.clone());
                async move {
                    for _ in 0..3000 {
                        backend.work().await;
                        run.checkpoint().await;
                    }
                    finished.fetch_add(1, Relaxed);
                    Ok(())
                }
            };
            scheduler.add(Job::once(job.to_string()), work).unwrap();
        }
        wall.server("bench").layer(backend)
    });
    (results, finished.load(Relaxed))
}

fn others() {
    println!("\n| Other | measured |\n|---|--:|");
    let long = seawall(&Scenario::calm().load(3.0).lasting(secs(600)), SEEDS[0]);
    for minute in [2.0, 10.0] {
        let seen = long.during((minute - 1.0) * 60.0..minute * 60.0);
        println!(
            "| surge 3x, minute {minute}: goodput, p99 | {:.1}%, {} ms |",
            seen.goodput() * 100.0,
            seen.p99().as_millis()
        );
    }

    let scenario = Scenario { critical: 0.1, ..Scenario::calm().load(5.0) };
    let rules = format!("server.bench.priority.critical = '{}'", seawall_sim::CRITICAL_PATH);
    let seen = each_seed(|seed| {
        scenario
            .run(seed, |it| Seawall::from_toml(&rules).unwrap().server("bench").layer(it))
            .judged()
    });
    println!(
        "| surge 5x, a tenth critical: critical calls served | {:.3}% |",
        percent(&seen, |it| it.critical.1 as f64 / it.critical.0 as f64)
    );

    for jobs in [0, 8] {
        let runs = each_seed(|seed| with_jobs(jobs, seed));
        let goodput = mean(&runs, |run| run.0.during(20.0..40.0).goodput()) * 100.0;
        let finished = runs.iter().map(|run| run.1).min().unwrap();
        println!(
            "| surge 5x beside jobs for {jobs} of 16 workers: goodput, jobs finished | {goodput:.1}%, {finished} |"
        );
    }
}

pub(crate) fn print() {
    overloads();
    wrong_rejections();
    steps();
    others();
}
