//! A flood of distinct keys under the default cap, while one key is being limited.

use std::time::Duration;

use seawall::rate_limit::{RateLimit, RateLimitSettings};
use seawall::{KeyBy, Rate};
use seawall_core::admit::{Admission, Policy};
use tokio::time::Instant;

fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this part needs Linux");
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    kilobytes.unwrap().parse::<f64>().unwrap() * 1024.0
}

pub(crate) fn print() {
    let before = resident_bytes();
    let settings = RateLimitSettings::new(Rate::per_hour(1)).key(KeyBy::Custom("key".into()));
    let limit = RateLimit::keyed("bench", [settings], |&key: &u32| Some(key)).unwrap();
    let admits = |key| matches!(limit.admit(&key), Admission::Go(_));
    let (mut escapes, mut longest) = (-1, Duration::ZERO);

    println!(
        "\n| Distinct keys | kept | memory | bytes a key | longest call | times the limited key got through |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    for key in 1..=10_000_000 {
        if key % 100_000 < 3 {
            escapes += i32::from(admits(0));
        }
        let began = Instant::now();
        assert!(admits(key));
        longest = longest.max(began.elapsed());
        if [100_000, 1_000_000, 2_000_000, 10_000_000].contains(&key) {
            let (kept, bytes) = (limit.tracked_keys(), resident_bytes() - before);
            println!(
                "| {key} | {kept} | {:.0} MB | {:.0} | {longest:.1?} | {escapes} |",
                bytes / 1e6,
                bytes / kept as f64
            );
        }
    }
}
