//! Checks that the sale was exact, and that the shop came back from it.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Request;
use seawall::BoxError;
use tokio::time::{Instant, sleep};

use super::crowd::Kind;
use super::line::Line;
use crate::ITEMS;
use crate::callers::Answer;
use crate::database::{Database, Order};

/// How long it takes until every kind of traffic gets a full answer, and the report has moved on.
pub(super) async fn await_recovery(line: &Line, database: &Database) -> Result<Duration, BoxError> {
    let (start, pages) = (Instant::now(), database.pages_reported().await?);
    loop {
        let mut is_well = database.pages_reported().await? > pages;
        for kind in Kind::ALL {
            is_well &= kind.ask(line.clone()).await == Answer::Full;
        }
        if is_well {
            return Ok(start.elapsed());
        }
        if start.elapsed() > Duration::from_secs(60) {
            return Err("the shop did not step up again".into());
        }
        sleep(Duration::from_millis(200)).await;
    }
}

pub(super) async fn await_drain(line: &Line) -> Result<(), BoxError> {
    let status = line.turn().await?.send(Request::builder(), "/drained", "").await?.status();
    if status.is_success() { Ok(()) } else { Err(format!("the drain ended in {status}").into()) }
}

/// Fails unless each item was promised to one buyer, and the database holds just those orders.
pub(super) fn check(promised: &[Order], stored: &[Order]) -> Result<(), BoxError> {
    let (won, held) = (promised.len(), stored.len());
    let items = promised.iter().map(|order| order.item).collect::<BTreeSet<_>>().len();
    let agreed = promised.iter().filter(|order| stored.contains(order)).count();
    println!(
        "  {won} buyers were told they won {items} different items. \
         The database holds {held} orders, {agreed} of them as promised."
    );
    let is_exact = [won, items, held, agreed] == [ITEMS as usize; 4];
    if is_exact { Ok(()) } else { Err(format!("exactly {ITEMS} should have been sold").into()) }
}
