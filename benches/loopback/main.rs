//! What Seawall costs a real server and a real client, in throughput on loopback. It needs `wrk`
//! and `h2load`.
//!
//! `cargo bench --bench loopback -- WORD` runs only the rows whose title has that word.

mod clients;
#[path = "../common/filter.rs"]
mod filter;
mod floors;
#[path = "../common/grpc.rs"]
mod grpc;
mod hosts;
mod live;
mod load;
mod pairs;
#[path = "../common/quartiles.rs"]
mod quartiles;
mod reload;
mod streams;

use filter::is_wanted;
use pairs::Pair;

type Row = (&'static str, fn() -> Pair);

const ROWS: &[Row] = &[
    ("two bare axum servers, for the noise", load::noise),
    ("a layer that does nothing on axum", floors::nothing),
    ("the floor for a server, on axum", floors::server),
    ("500 ns of spinning on axum, which must show", load::axum_control),
    ("500 ns of spinning on hyper, pipelined, which must show", load::hyper_control),
    ("`server` on axum", load::axum),
    ("`server` on hyper, pipelined", load::hyper),
    ("`server` on tonic", load::tonic),
    ("the floor for a client, on reqwest", floors::reqwest),
    ("`client` on reqwest", clients::reqwest),
    ("`client` on hyper", clients::hyper),
    ("`client` on tonic", clients::tonic),
    ("both stacks, in MiB a second of a 100 MiB echo", streams::throughput),
    ("100 rule changes a second", live::changes),
    ("1,000 resources, and five viewers of the dashboard", live::viewers),
];

fn main() {
    println!(
        "| Calls a second | Without | With | Kept | Kept for each CPU second | CPU ns added | Busy |\n|---|{}",
        "--:|".repeat(6)
    );
    for (title, pair) in ROWS.iter().filter(|(title, _)| is_wanted(title)) {
        println!("| {title} | {} |", pair().compare());
    }
    if is_wanted("memory") {
        streams::report_memory();
    }
    if is_wanted("reload") {
        reload::report();
    }
}
