//! An HTTP/2 caller can stop reading one response and keep its connection busy. The server then
//! never polls that body again, so nothing would end it, or give its permits back.

use axum::body::{Body, HttpBody};
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use seawall::timeout::TimeoutSettings;
use tokio::sync::mpsc;

/// Has a task read `body` just ahead of the caller, and drop it once the caller has stalled.
pub(crate) fn dropped_if_unread(mut body: Body) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let (frames, mut received) = mpsc::channel(1);
    tokio::spawn(async move {
        loop {
            let next = tokio::select! {
                next = body.frame() => next,
                () = frames.closed() => break,
            };
            let is_last = !matches!(next, Some(Ok(_)));
            if frames.send_timeout(next, TimeoutSettings::DEFAULT_STALL).await.is_err() || is_last {
                break;
            }
        }
    });
    let cut = || Some(Err(axum::Error::new("the caller stopped reading")));
    let frames = stream::poll_fn(move |cx| received.poll_recv(cx).map(|it| it.unwrap_or_else(cut)));
    Body::new(StreamBody::new(frames))
}
