//! Open-loop callers, and what they saw.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use seawall::BoxError;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::Page;

pub(super) const RATE: u32 = 100;
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Full,
    Plain,
    Refused,
    Failed,
    GaveUp,
}

/// Each answer and how long it took, fastest first.
pub(super) struct Seen(Vec<(Duration, Answer)>);

impl Seen {
    pub(super) const HEADING: &str =
        "     full    plain  refused   failed  gave up   p50 ms   p99 ms";
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for answer in [Answer::Full, Answer::Plain, Answer::Refused, Answer::Failed, Answer::GaveUp]
        {
            match self.0.iter().filter(|seen| seen.1 == answer).count() {
                0 => write!(f, "{:>9}", "-")?,
                count => write!(f, "{:>8.1}%", 100.0 * count as f64 / self.0.len() as f64)?,
            }
        }
        [50, 99].iter().try_for_each(|percent| {
            write!(f, "{:>9}", self.0[self.0.len() * percent / 100].0.as_millis())
        })
    }
}

#[derive(Clone)]
pub(super) struct Callers {
    http: reqwest::Client,
    url: String,
}

impl Callers {
    pub(super) fn new(url: String) -> reqwest::Result<Callers> {
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?;
        Ok(Callers { http, url: url + "/catalog" })
    }

    async fn ask(&self) -> Answer {
        let ask = async {
            let response = self.http.get(&self.url).send().await?;
            Ok(match response.status() {
                StatusCode::OK if response.json::<Page>().await?.personalized => Answer::Full,
                StatusCode::OK => Answer::Plain,
                StatusCode::SERVICE_UNAVAILABLE => Answer::Refused,
                _ => Answer::Failed,
            })
        };
        ask.await.unwrap_or_else(
            |error: reqwest::Error| {
                if error.is_timeout() { Answer::GaveUp } else { Answer::Failed }
            },
        )
    }

    pub(super) async fn drive(&self, span: Duration) -> Seen {
        let (start, mut calls) = (Instant::now(), JoinSet::new());
        for number in 0..RATE * span.as_secs() as u32 {
            let (due, callers) = (start + Duration::from_secs(1) * number / RATE, self.clone());
            sleep_until(due).await;
            calls.spawn(async move {
                let answer = callers.ask().await;
                (due.elapsed(), answer)
            });
        }
        let mut seen = calls.join_all().await;
        seen.sort_by_key(|seen| seen.0);
        Seen(seen)
    }

    /// How long it takes until a caller gets a full page again.
    pub(super) async fn await_recovery(&self) -> Result<Duration, BoxError> {
        let start = Instant::now();
        while self.ask().await != Answer::Full {
            if start.elapsed() > Duration::from_secs(20) {
                return Err("the catalog did not recover".into());
            }
            sleep(Duration::from_millis(20)).await;
        }
        Ok(start.elapsed())
    }
}
