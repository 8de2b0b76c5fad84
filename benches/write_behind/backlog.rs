//! A large backlog, drained by a fresh process so that its peak memory is the drain's alone.

use std::convert::Infallible;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::time::Instant;

use crate::load;
use crate::place::{self, Place};

fn peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this part needs Linux");
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    kilobytes.unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

async fn fill(address: &str, writes: u32) {
    let queue = place::open(address).await;
    queue.pause();
    let orders = queue.function(load::key, async |_, _| Err::<(), _>("the drain is paused"));
    let write = move |order| {
        let orders = orders.clone();
        async move { assert!(orders.write(order).await.unwrap().is_queued()) }
    };
    load::run(move |number| number < writes, write).await;
    queue.close().await;
}

/// Drains into a receiver that only counts, and prints the last cells of a row.
pub(crate) async fn drain(address: &str) {
    let began = Instant::now();
    let queue = place::open(address).await;
    let (opening, writes) = (began.elapsed(), queue.backlog().await.unwrap().writes);
    let applied = Arc::new(AtomicU64::new(0));
    let count = applied.clone();
    let _orders = queue
        .function(load::key, async move |_, _| Ok::<_, Infallible>(count.fetch_add(1, Relaxed)));
    assert_eq!(queue.drained().await.unwrap().writes, 0);
    assert_eq!(applied.load(Relaxed), writes);
    let rate = writes as f64 / (began.elapsed() - opening).as_secs_f64();
    println!("{} ms | {rate:.0} | {:.1} MB |", opening.as_millis(), peak_megabytes());
}

pub(crate) async fn print() {
    println!(
        "\n| Store | backlog | its size | opened in | drained a second | the drain's peak memory |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, place) in [("File", Place::file as fn() -> Place), ("Redis", Place::redis)] {
        for writes in [100_000, 1_000_000] {
            let place = place();
            fill(&place.address(), writes).await;
            print!("| {name} | {writes} | {:.0} MB | ", place.size() as f64 / 1e6);
            let mut drain = Command::new(std::env::current_exe().unwrap());
            let output = drain.args(["drain", &place.address()]).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            print!("{}", String::from_utf8(output.stdout).unwrap());
        }
    }
}
