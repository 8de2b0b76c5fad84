//! Four processes that share one limit, at three times its rate.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use seawall_testkit::RedisServer;

pub(crate) const RATE: u64 = 10_000;
/// A twentieth of a second's worth, so that the burst hides neither excess nor waste.
pub(crate) const BURST: u64 = 500;
const LEASE: u64 = BURST / 4;

/// When it was decided and how long it waited, in microseconds, and its status.
type Call = [u64; 3];

fn offer(url: &str, rates: [u32; 4], seconds: u32, meanwhile: impl FnOnce()) -> Vec<Call> {
    let node = |rate: u32| {
        let args = ["node", url, &rate.to_string(), &seconds.to_string()].map(String::from);
        let output = Command::new(std::env::current_exe().unwrap()).args(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let numbers: Vec<u64> = String::from_utf8(output.stdout)
            .unwrap()
            .split_whitespace()
            .map(|it| it.parse().unwrap())
            .collect();
        numbers.as_chunks().0.to_vec()
    };
    let mut calls: Vec<Call> = std::thread::scope(|scope| {
        let nodes = rates.map(|rate| scope.spawn(move || node(rate)));
        meanwhile();
        nodes.into_iter().flat_map(|node| node.join().unwrap()).collect()
    });
    calls.sort_unstable();
    calls
}

/// The most by which the admitted calls of any span exceed `burst + rate x span`.
fn worst_excess(calls: &[Call]) -> f64 {
    let (mut level, mut worst, mut last) = (0.0_f64, f64::MIN, calls[0][0]);
    for &[at, ..] in calls.iter().filter(|call| call[2] == 200) {
        level = (level - (at - last) as f64 * RATE as f64 / 1e6).max(0.0) + 1.0;
        (worst, last) = (worst.max(level - BURST as f64), at);
    }
    worst
}

fn admitted_a_second(calls: &[Call], from: u64, to: u64) -> f64 {
    calls.iter().filter(|call| call[2] == 200 && (from..to).contains(&call[0])).count() as f64 * 1e6
        / (to - from) as f64
}

pub(crate) fn print() {
    println!(
        "\n| Offered to each process | limit used | worst excess, of {} allowed | decisions a round trip |",
        4 * LEASE
    );
    println!("|---|--:|--:|--:|");
    for rates in [[7500; 4], [29_700, 100, 100, 100]] {
        let redis = RedisServer::start(&[]);
        let calls = offer(&redis.url(), rates, 10, || ());
        let used =
            admitted_a_second(&calls, calls[0][0] + 500_000, calls[0][0] + 9_500_000) / RATE as f64;
        let each = calls.len() as u64 / redis.script_calls();
        println!("| {rates:?} | {:.1}% | {:.0} | {each} |", used * 100.0, worst_excess(&calls));
    }

    let (mut redis, mut phases) = (RedisServer::start(&[]), Vec::new());
    let calls = offer(&redis.url(), [7500; 4], 16, || {
        type Step = (&'static str, fn(&mut RedisServer));
        let steps: [Step; 5] = [
            ("well", |_| ()),
            ("killed", RedisServer::kill),
            ("restarted", RedisServer::restart),
            ("frozen", |redis| redis.set_frozen(true)),
            ("thawed", |redis| redis.set_frozen(false)),
        ];
        for (name, step) in steps {
            phases.push((name, SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64));
            step(&mut redis);
            sleep(Duration::from_secs(3));
        }
    });
    println!(
        "\n| Redis, for 3 s each | longest wait | answers other than 200 or 429 | admitted in the last second |\n|---|--:|--:|--:|"
    );
    for (name, from) in phases {
        let during = calls.iter().filter(|call| (from..from + 3_000_000).contains(&call[0]));
        let longest = during.clone().map(|call| call[1]).max().unwrap() as f64 / 1e3;
        let failed = during.filter(|call| ![200, 429].contains(&call[2])).count();
        println!(
            "| {name} | {longest:.1} ms | {failed} | {:.0} |",
            admitted_a_second(&calls, from + 2_000_000, from + 3_000_000)
        );
    }
}
