//! The innermost service, which does nothing.

use std::future::Future;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use tower::Service;

pub(crate) type Body = Full<Bytes>;

/// Answers at once, or after being pending once.
#[derive(Clone, Copy)]
pub(crate) struct Backend {
    pub(crate) pending: bool,
}

pub(crate) struct Reply<T> {
    pending: bool,
    make: fn() -> T,
}

impl<T> Future for Reply<T> {
    type Output = io::Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<T>> {
        if std::mem::take(&mut self.pending) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(Ok((self.make)()))
    }
}

/// A request type, and the answer to it.
pub(crate) trait Question: Sized {
    type Answer;
    fn answer() -> Self::Answer;

    fn dispose(self) {}
}

impl Question for u64 {
    type Answer = u64;

    fn answer() -> u64 {
        1
    }
}

impl Question for Request<Body> {
    type Answer = Response<Body>;

    fn answer() -> Response<Body> {
        Response::new(Full::from("hello"))
    }
}

impl Question for Request<seawall::http::check::Limited<Body>> {
    type Answer = Response<Body>;

    fn answer() -> Response<Body> {
        Request::<Body>::answer()
    }
}

thread_local! {
    /// The last request, to be used again. Making one costs more than limiting it does.
    pub(crate) static SPARE: std::cell::Cell<Option<Request<()>>> = const { std::cell::Cell::new(None) };
}

/// tower_governor answers only with axum's body.
impl Question for Request<()> {
    type Answer = Response<axum::body::Body>;

    fn answer() -> Self::Answer {
        Response::default()
    }

    fn dispose(self) {
        SPARE.set(Some(self));
    }
}

impl<Q: Question> Service<Q> for Backend {
    type Response = Q::Answer;
    type Error = io::Error;
    type Future = Reply<Q::Answer>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, question: Q) -> Self::Future {
        std::hint::black_box(question).dispose();
        Reply { pending: self.pending, make: Q::answer }
    }
}
