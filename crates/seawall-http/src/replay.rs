//! Keeping a request for another attempt.

use std::task::{Context, Poll};

use bytes::Bytes;
use http::{Extensions, HeaderMap, Method, Request, Response, Uri, Version};
use http_body::Body;
use seawall_core::protocol::Replay;
use seawall_core::{BoxError, Verdict};

use crate::body::{Peeked, Recording, RequestBody};
use crate::packed::PackedHeaders;
use crate::{Http, grpc};

/// A request's head, and its body or a recording of it.
pub struct KeptRequest<B: RequestBody> {
    method: Method,
    uri: Uri,
    version: Version,
    headers: PackedHeaders,
    extensions: Extensions,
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
    type Kept = Box<KeptRequest<B>>;
    type Peeked = Response<Peeked<R>>;

    #[inline(always)]
    fn is_idempotent(&self, request: &Request<B>) -> bool {
        self.may_repeat(request)
    }

    #[inline(always)]
    fn keep(&self, request: &mut Request<B>, cap: u64) -> Option<Self::Kept> {
        let body = request.body_mut();
        let body = match body.as_stream() {
            Some(stream) => KeptBody::Stream(Recording::start(body, stream, cap)),
            None if body.size_hint().lower() > cap => return None,
            None => KeptBody::Copy(body.try_clone()?),
        };
        Some(Box::new(KeptRequest {
            method: request.method().clone(),
            uri: request.uri().clone(),
            version: request.version(),
            headers: PackedHeaders::of(request.headers()),
            extensions: request.extensions().clone(),
            body,
        }))
    }

    fn can_replay(&self, kept: &Self::Kept) -> bool {
        match &kept.body {
            KeptBody::Copy(_) => true,
            KeptBody::Stream(recording) => recording.can_replay(),
        }
    }

    fn can_overlap(&self, kept: &Self::Kept) -> bool {
        // The loser of two PUTs could land after the caller's next, unless they say that it cannot.
        let is_declared = || {
            kept.extensions.get::<crate::Idempotent>().is_some()
                || self.is_declared(kept.uri.path())
        };
        let is_harmless = !matches!(kept.method, Method::PUT | Method::DELETE) || is_declared();
        is_harmless
            && match &kept.body {
                KeptBody::Copy(_) => true,
                KeptBody::Stream(recording) => recording.is_whole(),
            }
    }

    fn again(&self, kept: &mut Self::Kept, previous: u32) -> Option<Request<B>> {
        // First, as replaying a body takes it from the earlier attempt.
        let headers = kept.headers.unpack()?;
        let body = match &mut kept.body {
            KeptBody::Copy(body) => body.try_clone(),
            KeptBody::Stream(recording) => recording.replay(),
        }?;
        let mut request = Request::new(body);
        *request.method_mut() = kept.method.clone();
        *request.uri_mut() = kept.uri.clone();
        *request.version_mut() = kept.version;
        *request.headers_mut() = headers;
        *request.extensions_mut() = kept.extensions.clone();
        count_attempts(request.headers_mut(), previous);
        Some(request)
    }

    #[inline(always)]
    fn peekable(&self, response: Response<R>, look_ahead: bool) -> Self::Peeked {
        // A gRPC failure can come as a good head that is followed by trailers alone.
        let looks = look_ahead
            && !response.body().is_end_stream()
            && grpc::Content::of(response.headers()) == grpc::Content::Grpc
            && self.judge(response.status(), response.headers()) == Verdict::success();
        response.map(|body| Peeked::new(body, looks))
    }

    #[inline(always)]
    fn poll_verdict(&self, response: &mut Self::Peeked, cx: &mut Context<'_>) -> Poll<Verdict> {
        let ahead = std::task::ready!(response.body_mut().poll_verdict(self, cx));
        Poll::Ready(ahead.unwrap_or_else(|| self.judge(response.status(), response.headers())))
    }
}
