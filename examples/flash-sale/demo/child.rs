//! What runs in the shop's own process.

use std::io;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use clap::ValueEnum;
use seawall::{BoxError, Seawall};
use tokio::net::TcpListener;

use super::unprotected;
use crate::database::{self, Database};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Build {
    Protected,
    Unprotected,
}

/// Prints its address, and how many orders it found in its queue.
pub(crate) async fn serve(build: Build) -> Result<(), BoxError> {
    // The pipe closes when the demo ends, however that happens.
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0)
    });
    let database = Database::open(database::FILE)?;
    let (app, recovered) = match build {
        Build::Protected => open_protected(database).await?,
        Build::Unprotected => (unprotected::open(database).await?, 0),
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{} {recovered}", listener.local_addr()?);
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), app).await?)
}

/// Adds a route for the audit, which answers once the queue has drained.
async fn open_protected(database: Database) -> Result<(Router, u64), BoxError> {
    let wall = Seawall::from_toml(include_str!("../rules.toml"))?;
    let queue = wall.write_behind("orders").await?;
    let recovered = queue.backlog().await?.writes;
    let drained = async move || queue.drained().await.map(drop).map_err(seawall::Error::from);
    Ok((crate::shop::open(&wall, database).await?.route("/drained", get(drained)), recovered))
}
