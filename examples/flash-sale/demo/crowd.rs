//! Everybody who is not buying.

use std::time::Duration;

use http::header::USER_AGENT;
use http::{Method, Request};
use tokio::time::timeout;

use super::line::Line;
use crate::callers::{Answer, PATIENCE, Seen, arrive};

/// How many products the crowd looks at.
const POPULAR: u32 = 20;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    ItemPages,
    Recommendations,
    Comments,
    Crawlers,
}

impl Kind {
    pub(super) const ALL: [Kind; 4] =
        [Kind::ItemPages, Kind::Recommendations, Kind::Comments, Kind::Crawlers];

    pub(super) fn name(self) -> &'static str {
        ["item pages", "recommendations", "comments", "crawlers"][self as usize]
    }

    fn per_second(self) -> u32 {
        [300, 200, 100, 300][self as usize]
    }

    pub(super) async fn ask(self, line: Line) -> Answer {
        let (id, get) = (fastrand::u32(1..=POPULAR), Request::builder());
        let (request, path, body) = match self {
            Kind::ItemPages => (get, format!("/items/{id}"), ""),
            Kind::Recommendations => (get, format!("/items/{id}/recommendations"), ""),
            Kind::Comments => (get.method(Method::POST), format!("/items/{id}/comments"), "Wow!"),
            Kind::Crawlers => (
                get.header(USER_AGENT, "PriceBot/1.0"),
                format!("/search/{:X}", fastrand::u16(..)),
                "",
            ),
        };
        let ask = async { line.turn().await?.send(request, &path, body).await };
        match timeout(PATIENCE, ask).await {
            Ok(Ok(response)) => {
                Answer::of(response.status(), response.headers().contains_key("x-degraded"))
            }
            Ok(Err(_)) => Answer::Failed,
            Err(_) => Answer::TooSlow,
        }
    }

    pub(super) async fn throng(self, line: Line, span: Duration) -> Seen {
        let count = self.per_second() * span.as_secs() as u32;
        arrive(count, span, |_| self.ask(line.clone())).await.into_iter().collect()
    }
}
