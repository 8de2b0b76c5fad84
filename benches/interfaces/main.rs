//! What each feature costs through each interface, in nanoseconds of the process's CPU time.
//!
//! `cargo bench --bench interfaces -- WORD` runs only the rows whose title has that word. The rows
//! with Redis need `redis-server`. The run fails if a row's calls do not end as it claims.

mod apart;
mod backend;
mod cell;
mod edge;
#[path = "../common/filter.rs"]
mod filter;
#[path = "../common/grpc.rs"]
mod grpc;
mod hosts;
mod inputs;
mod load;
#[path = "../common/quartiles.rs"]
mod quartiles;
mod row;
mod rows;
#[path = "../common/wait.rs"]
mod wait;

use std::process::ExitCode;

use hosts::Host;
use row::Row;

const LEGEND: &str = "\
Each cell is the CPU time of a call in ns, on one thread / on two. `n/a` is an interface that the row
does not apply to. A row with * waits, changes threads or is very large, and is not among the gaps.
Refusals and other calls that do not end as the bare one does are shown whole, with the making of the
request and the host's part. A gap is what three rounds in four add to the bare call, or for a client
that answers by itself, what they cost in all.";

/// What one cell costs beyond the bare host.
struct Gap {
    nanos: f64,
    line: String,
}

/// Prints the row, and gives its worst gap.
fn run(number: usize, row: &Row, false_claims: &mut Vec<String>) -> Option<Gap> {
    let mut gaps = Vec::new();
    let mut figure = |host: Host, threads| {
        let place = format!("{} | {} | {threads}", row.title, host.name());
        match apart::measure(number, host, threads) {
            Ok(cell) => {
                let line = format!("| {place} | {:.0} | {:.0} |", cell.gap, cell.bare);
                gaps.push(Gap { nanos: cell.gap, line });
                format!("{:.0}", cell.shown)
            }
            Err(why) => {
                false_claims.push(format!("{place}: {why}"));
                "FAILED".into()
            }
        }
    };
    let cells = Host::ALL.map(|host| match row.hosts.contains(&host) {
        true => format!("{} / {}", figure(host, 1), figure(host, 2)),
        false => "n/a".into(),
    });
    println!("| {}{} | {} |", row.title, if row.is_ranked { "" } else { " *" }, cells.join(" | "));
    gaps.into_iter().filter(|_| row.is_ranked).max_by(|a, b| a.nanos.total_cmp(&b.nanos))
}

fn main() -> ExitCode {
    let rows: &[Row] = rows::all().leak();
    if let Some(code) = apart::serve(rows) {
        return code;
    }
    let (mut gaps, mut false_claims) = (Vec::new(), Vec::new());
    println!("{LEGEND}");
    for (is_whole, title) in [(false, "Added to the bare call"), (true, "The whole call")] {
        let names = Host::ALL.map(Host::name).join(" | ");
        println!("\n| {title} | {names} |\n|---|{}", "--:|".repeat(Host::ALL.len()));
        let is_wanted = |row: &Row| row.is_whole == is_whole && filter::is_wanted(row.title);
        let rows = rows.iter().enumerate().filter(|(_, row)| is_wanted(row));
        gaps.extend(rows.filter_map(|(number, row)| run(number, row, &mut false_claims)));
    }

    println!("\n| The worst gaps | Interface | Threads | At least | Bare |\n|---|---|--:|--:|--:|");
    gaps.sort_by(|a, b| b.nanos.total_cmp(&a.nanos));
    gaps.iter().take(10).for_each(|gap| println!("{}", gap.line));
    false_claims.iter().for_each(|it| eprintln!("FAILED {it}"));
    if false_claims.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
