//! A shop that sells exactly its stock in a flash sale, while everything else steps down.
//!
//! `shop.rs` and `rules.toml` are the tutorial. `routes.rs`, `stock.rs` and `database.rs` are the
//! shop itself. `demo/` has the crowd, the SIGKILL, the audit, and the same shop without Seawall.

#[path = "../callers/mod.rs"]
mod callers;
mod database;
mod demo;
mod routes;
mod shop;
mod stock;

use clap::Parser;
use seawall::BoxError;

/// How many items are for sale.
const ITEMS: u32 = 1000;

/// Shows what each kind of traffic sees in a flash sale, with Seawall and without.
#[derive(Parser)]
struct Args {
    /// How many buyers come for the 1,000 items.
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(ITEMS as i64..))]
    buyers: u32,
    /// Be the shop, which the demo starts as a process of its own.
    #[arg(long, hide = true)]
    shop: Option<demo::Build>,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let args = Args::parse();
    match args.shop {
        Some(build) => demo::serve(build).await,
        None => demo::compare(args.buyers).await,
    }
}
