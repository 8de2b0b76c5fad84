//! The buyers. Each asks until the shop says "won" or "sold out".

use std::time::Duration;

use http::{Method, Request, StatusCode};
use seawall::BoxError;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::line::Line;
use crate::callers::{Answer, PATIENCE, Seen, arrive};
use crate::database::Order;

/// One buyer in so many hangs up on the first try, unless the answer comes at once.
const HASTY: u32 = 25;

pub(super) struct Sale {
    pub(super) winners: Seen,
    pub(super) losers: Seen,
    /// What the winners were told, in order.
    pub(super) promised: Vec<Order>,
}

/// `wins` counts those who have been told that they won.
pub(super) async fn rush(
    line: Line,
    buyers: u32,
    span: Duration,
    wins: &watch::Sender<u32>,
) -> Result<Sale, BoxError> {
    let (mut winners, mut losers, mut promised) = (Vec::new(), Vec::new(), Vec::new());
    for (took, order) in arrive(buyers, span, |buyer| buy(line.clone(), buyer, wins.clone())).await
    {
        let order = order?;
        let kind = if order.is_some() { &mut winners } else { &mut losers };
        kind.push((took, if took <= PATIENCE { Answer::Full } else { Answer::TooSlow }));
        promised.extend(order);
    }
    promised.sort();
    Ok(Sale { winners: Seen::from_iter(winners), losers: Seen::from_iter(losers), promised })
}

async fn buy(line: Line, buyer: u32, wins: watch::Sender<u32>) -> Result<Option<Order>, BoxError> {
    let path = format!("/buy/{buyer}");
    let mut patience =
        if buyer.is_multiple_of(HASTY) { Duration::from_millis(1) } else { PATIENCE };
    loop {
        let ask = line.turn().await?.send(Request::builder().method(Method::POST), &path, "");
        match timeout(patience, ask).await {
            Ok(Ok(response)) if response.status() == StatusCode::GONE => return Ok(None),
            Ok(Ok(response)) if response.status() == StatusCode::OK => {
                wins.send_modify(|wins| *wins += 1);
                return Ok(Some(Order { buyer, item: str::from_utf8(response.body())?.parse()? }));
            }
            _ => sleep(Duration::from_millis(fastrand::u64(20..100))).await,
        }
        patience = PATIENCE;
    }
}
