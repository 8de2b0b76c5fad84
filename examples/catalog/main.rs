//! A catalog service that stays useful while its three dependencies fail.
//!
//! `service.rs` and `rules.toml` are the tutorial. `demo/` has the dependencies, their faults, the
//! traffic, and the same service without Seawall.

#[path = "../callers/mod.rs"]
mod callers;
mod demo;
mod service;

use std::collections::HashMap;

use clap::Parser;
use seawall::{BoxError, Seawall};
use serde::{Deserialize, Serialize};

#[allow(missing_docs, unreachable_pub)]
mod shop {
    tonic::include_proto!("shop");
}

/// Shows what a catalog's callers see while its dependencies fail, with Seawall and without.
#[derive(Parser)]
struct Args {
    /// Stay up for curl and the dashboard, and drive no traffic.
    #[arg(long)]
    serve: bool,
}

#[derive(Clone)]
struct Urls {
    metadata: String,
    stock: String,
    personalization: String,
}

#[derive(Serialize, Deserialize)]
struct Item {
    id: u32,
    name: String,
    #[serde(default)]
    in_stock: u32,
}

#[derive(Serialize, Deserialize)]
struct Page {
    personalized: bool,
    items: Vec<Item>,
}

impl Page {
    fn new(mut items: Vec<Item>, in_stock: &HashMap<u32, u32>, favourites: &[u32]) -> Page {
        for item in &mut items {
            item.in_stock = in_stock.get(&item.id).copied().unwrap_or(0);
        }
        items.sort_by_key(|item| {
            favourites.iter().position(|&id| id == item.id).unwrap_or(usize::MAX)
        });
        Page { personalized: !favourites.is_empty(), items }
    }
}

fn wall() -> Result<Seawall, BoxError> {
    Ok(Seawall::from_toml(include_str!("rules.toml"))?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if Args::parse().serve { demo::serve().await } else { demo::compare().await }
}
