//! The work behind every host, which takes next to no time.

use std::future::{pending, poll_fn};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;
use std::{fmt, mem};

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use tokio::time::sleep;
use tonic::{Code, Status};

use crate::grpc::{EchoServer, Echoing};
use crate::inputs::{ECHO_PATH, JSON};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mood {
    /// Is pending once, and then answers.
    Well,
    Failing,
    Overloaded,
    Slow,
    /// Holds calls until the mood changes.
    Stuck,
    /// Holds the next call for good, and is then well.
    Keeping,
}

use Mood::*;

/// Why a call was not answered.
#[derive(Debug)]
pub(crate) struct Unwell(Mood);

impl fmt::Display for Unwell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the backend is {:?}", self.0)
    }
}

impl std::error::Error for Unwell {}

#[derive(Clone, Copy)]
pub(crate) struct Backend(&'static AtomicU8);

impl Backend {
    pub(crate) fn new() -> Backend {
        Backend(Box::leak(Box::new(AtomicU8::new(Well as u8))))
    }

    pub(crate) fn set(self, mood: Mood) {
        self.0.store(mood as u8, Relaxed);
    }

    pub(crate) fn mood(self) -> Mood {
        [Well, Failing, Overloaded, Slow, Stuck, Keeping][usize::from(self.0.load(Relaxed))]
    }

    pub(crate) async fn work(self) -> Result<u64, Unwell> {
        pending_once().await;
        match self.mood() {
            Well => Ok(1),
            mood @ (Failing | Overloaded) => Err(Unwell(mood)),
            // Boxed, as its timer would make every call's future large.
            mood => Ok(Box::pin(self.linger(mood)).await),
        }
    }

    async fn linger(self, mood: Mood) -> u64 {
        if mood == Keeping {
            self.set(Well);
            return pending().await;
        }
        loop {
            sleep(Duration::from_millis(5)).await;
            if self.mood() != Stuck {
                return 1;
            }
        }
    }

    /// The HTTP handler.
    pub(crate) async fn handle(self, request: Request<Body>) -> Response {
        if request.uri().path() == ECHO_PATH {
            return Response::new(request.into_body());
        }
        drain(request.into_body()).await;
        match self.work().await {
            Ok(_) => ([(CONTENT_TYPE, JSON)], r#"{"id":7,"name":"tea","left":31}"#).into_response(),
            Err(Unwell(Failing)) => StatusCode::BAD_GATEWAY.into_response(),
            Err(_) => (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")]).into_response(),
        }
    }

    pub(crate) fn grpc_routes(self) -> tonic::service::Routes {
        let status = |Unwell(mood)| {
            let mut status = Status::new(Code::Unavailable, "");
            if mood == Overloaded {
                status.metadata_mut().insert("grpc-retry-pushback-ms", 1000.into());
            }
            status
        };
        let work = move || async move { self.work().await.map(drop).map_err(status) };
        tonic::service::Routes::new(EchoServer::new(Echoing(work))).prepare()
    }
}

/// Unlike tokio's `yield_now`, it makes no system call.
async fn pending_once() {
    let mut is_first = true;
    poll_fn(|cx| {
        if mem::take(&mut is_first) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    })
    .await
}

/// Reads a body to its end or its error, and gives its length.
pub(crate) async fn drain(mut body: Body) -> usize {
    let mut length = 0;
    while let Some(Ok(frame)) = body.frame().await {
        length += frame.data_ref().map_or(0, |data| data.len());
    }
    length
}
