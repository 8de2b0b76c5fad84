//! The 202 for a queued write, and what the answer to its delivery means.

use std::error::Error;
use std::pin::pin;

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, Either, Empty};
use seawall_core::protocol::Receipts;
use seawall_core::{BoxError, Degraded, FailureKind, Outcome, Rejection, Verdict};

use super::headers::IDEMPOTENCY_KEY;
use super::{HttpWrites, StoredBody, stored};

/// How much of a delivery's response is read before it is given up.
const MOST_READ: usize = 1 << 20;

impl<B, R> Receipts<Response<R>> for HttpWrites<B>
where
    B: StoredBody,
    R: Body<Data = Bytes, Error: Into<BoxError>> + Send,
{
    type Receipt = Response<Either<R, Empty<Bytes>>>;

    fn answered(&self, response: Response<R>) -> Self::Receipt {
        response.map(Either::Left)
    }

    fn queued(&self, id: String) -> Self::Receipt {
        let mut response = Response::new(Either::Right(Empty::new()));
        *response.status_mut() = StatusCode::ACCEPTED;
        response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (IDEMPOTENCY_KEY, id)));
        crate::degraded::mark(&mut response, Degraded::Queued);
        response
    }

    fn verdict(&self, response: &Response<R>) -> Verdict {
        // The status of our own refusal is a setting, and may be a 4xx.
        let refusal = response.extensions().get::<Rejection>().map(Rejection::verdict);
        let refusal = refusal.filter(|it| !it.sent && response.status() != StatusCode::FORBIDDEN);
        refusal.unwrap_or_else(|| self.choices.http.judge(response.status(), response.headers()))
    }

    fn error_verdict(&self, error: &(dyn Error + 'static)) -> Verdict {
        self.choices.http.judge_error(error)
    }

    async fn delivered(
        &self,
        stored: &[u8],
        response: Response<R>,
    ) -> Result<(), (Verdict, String)> {
        let status = response.status();
        let stands_in = crate::degraded::said(response.headers()) == Some(Degraded::Fallback);
        let verdict = match (status.as_u16(), self.verdict(&response)) {
            // A fallback made it up, so the write may have reached nobody.
            _ if stands_in => Verdict::failure(FailureKind::Unavailable),
            // An earlier delivery may have been the one that deleted it.
            (404 | 410, it) if it.caller_error && stored::is_delete(stored) => Verdict::success(),
            // The answer to an idempotency key whose first request is still running.
            (409, it) if it.caller_error => Verdict::failure(FailureKind::Server),
            // Credentials lapse for all writes at once, as in an outage.
            (401 | 403 | 407, it) if it.caller_error => Verdict::failure(FailureKind::Unavailable),
            (302 | 303, it) if self.choices.redirects_apply => it,
            // It may only lead to a page for logging in.
            (300..=399, it) if it.outcome == Outcome::Success => Verdict::caller_error(),
            (_, verdict) => verdict,
        };
        if verdict.outcome != Outcome::Success || verdict.caller_error {
            return Err((verdict, format!("status {status}")));
        }
        // The layers inside count a call at its last frame, and the connection is reused after it.
        let (mut body, mut read) = (pin!(response.into_body()), 0);
        while read < MOST_READ {
            let Some(Ok(frame)) = body.frame().await else { break };
            read += frame.data_ref().map_or(0, Bytes::len).max(1);
        }
        Ok(())
    }
}
