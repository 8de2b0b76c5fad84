//! Keeping a request for another attempt.

use std::task::{Context, Poll};

use bytes::Bytes;
use http::{HeaderMap, Request, Response, request};
use http_body::Body;
use seawall_core::protocol::Replay;
use seawall_core::{BoxError, Verdict};

use crate::body::{Peeked, Recording, RequestBody};
use crate::{Http, grpc};

/// A request's head, and its body or a recording of it.
pub struct KeptRequest<B: RequestBody> {
    head: request::Parts,
    body: KeptBody<B>,
}

enum KeptBody<B: RequestBody> {
    Copy(B),
    Stream(Recording<B>),
}

fn count_attempts(headers: &mut HeaderMap, previous: u32) {
    if previous > 0 && grpc::is_grpc(headers) {
        let _ = headers.try_insert(grpc::PREVIOUS_ATTEMPTS, previous.into());
    }
}

impl<B, R> Replay<Request<B>, Response<R>> for Http
where
    B: RequestBody,
    R: Body<Data = Bytes, Error: Into<BoxError>>,
{
    type Kept = KeptRequest<B>;
    type Peeked = Response<Peeked<R>>;

    #[inline]
    fn is_idempotent(&self, request: &Request<B>) -> bool {
        self.may_repeat(request)
    }

    #[inline]
    fn keep(&self, request: &mut Request<B>, cap: u64) -> Option<KeptRequest<B>> {
        let body = request.body_mut();
        let body = match body.as_stream() {
            Some(stream) => KeptBody::Stream(Recording::start(body, stream, cap)),
            None if body.size_hint().lower() > cap => return None,
            None => KeptBody::Copy(body.try_clone()?),
        };
        let (mut head, ()) = Request::new(()).into_parts();
        head.method = request.method().clone();
        head.uri = request.uri().clone();
        head.version = request.version();
        head.headers = request.headers().clone();
        head.extensions = request.extensions().clone();
        Some(KeptRequest { head, body })
    }

    fn can_replay(&self, kept: &KeptRequest<B>) -> bool {
        match &kept.body {
            KeptBody::Copy(_) => true,
            KeptBody::Stream(recording) => recording.can_replay(),
        }
    }

    fn again(&self, kept: &mut KeptRequest<B>, previous: u32) -> Option<Request<B>> {
        let body = match &mut kept.body {
            KeptBody::Copy(body) => body.try_clone(),
            KeptBody::Stream(recording) => recording.replay(),
        }?;
        let mut request = Request::from_parts(kept.head.clone(), body);
        count_attempts(request.headers_mut(), previous);
        Some(request)
    }

    #[inline]
    fn peekable(&self, response: Response<R>, look_ahead: bool) -> Self::Peeked {
        // A gRPC failure can come as a good head that is followed by trailers alone.
        let looks = look_ahead
            && !response.body().is_end_stream()
            && grpc::Content::of(response.headers()) == grpc::Content::Grpc
            && self.judge(response.status(), response.headers()) == Verdict::success();
        response.map(|body| Peeked::new(body, looks))
    }

    #[inline]
    fn poll_verdict(&self, response: &mut Self::Peeked, cx: &mut Context<'_>) -> Poll<Verdict> {
        let ahead = std::task::ready!(response.body_mut().poll_verdict(self, cx));
        Poll::Ready(ahead.unwrap_or_else(|| self.judge(response.status(), response.headers())))
    }
}
