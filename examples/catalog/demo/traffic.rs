//! The catalog's customers.

use std::time::Duration;

use seawall::BoxError;
use tokio::time::{Instant, sleep};

use crate::Page;
use crate::callers::{Answer, PATIENCE, Seen, arrive};

pub(super) const RATE: u32 = 100;

#[derive(Clone)]
pub(super) struct Traffic {
    http: reqwest::Client,
    url: String,
}

impl Traffic {
    pub(super) fn to(url: String) -> reqwest::Result<Traffic> {
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?;
        Ok(Traffic { http, url: url + "/catalog" })
    }

    async fn ask(self) -> Answer {
        let ask = async {
            let response = self.http.get(&self.url).send().await?;
            let status = response.status();
            let is_plain = status.is_success() && !response.json::<Page>().await?.personalized;
            reqwest::Result::Ok(Answer::of(status, is_plain))
        };
        match ask.await {
            Ok(answer) => answer,
            Err(error) if error.is_timeout() => Answer::TooSlow,
            Err(_) => Answer::Failed,
        }
    }

    pub(super) async fn drive(&self, span: Duration) -> Seen {
        Seen::from_iter(arrive(RATE * span.as_secs() as u32, span, |_| self.clone().ask()).await)
    }

    /// How long it takes until a caller gets a full page again.
    pub(super) async fn await_recovery(&self) -> Result<Duration, BoxError> {
        let start = Instant::now();
        while self.clone().ask().await != Answer::Full {
            if start.elapsed() > Duration::from_secs(20) {
                return Err("the catalog did not recover".into());
            }
            sleep(Duration::from_millis(20)).await;
        }
        Ok(start.elapsed())
    }
}
