use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::{Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use seawall_core::protocol::{Cut, Follower, Shape};
use seawall_core::{BoxError, FailureKind, Outcome, Verdict, context};

use crate::grpc::{self, Content};
use crate::{Http, status};

pin_project! {
    /// A response body that tells a layer's [`Follower`] how it goes. Frames pass unchanged.
    pub struct Followed<B, F> {
        // `None` once it has been cut.
        #[pin]
        body: Option<B>,
        // Boxed, because every stage further out moves the whole response.
        escort: Option<Box<Escort<F>>>,
    }
}

struct Escort<F> {
    follower: F,
    http: Http,
    /// Whether this is a gRPC response whose status is still to come.
    is_grpc: bool,
}

impl<B: Body, F: Follower> Followed<B, F> {
    #[inline(always)]
    pub(crate) fn attach(
        http: &Http,
        response: Response<B>,
        follower: Option<F>,
    ) -> Response<Self> {
        let escort = follower.and_then(|mut follower| {
            let verdict = || http.judge(response.status(), response.headers());
            if response.body().is_end_stream() {
                follower.end(verdict);
                return None;
            }
            let content = Content::of(response.headers());
            let shape = if content == Content::Other { Shape::Finite } else { Shape::OpenEnded };
            let is_grpc = content == Content::Grpc && grpc::code(response.headers()).is_none();
            follower
                .head(shape, verdict)
                .then(|| Box::new(Escort { follower, http: http.clone(), is_grpc }))
        });
        response.map(|body| Followed { body: Some(body), escort })
    }

    #[cold]
    fn cut(self: Pin<&mut Self>, cut: Cut) -> BoxError {
        let mut this = self.project();
        context::cut(cut.expiry, || this.body.set(None));
        status::rejection_error(cut.rejection, this.escort.take().is_some_and(|it| it.is_grpc))
    }
}

/// The verdict on a body that ends with these `trailers`, or with none.
pub(super) fn final_verdict(grpc: Option<&Http>, trailers: Option<&http::HeaderMap>) -> Verdict {
    match (grpc, trailers.filter(|trailers| grpc::code(trailers).is_some())) {
        (None, _) => Verdict::success(),
        (Some(http), Some(trailers)) => http.judge(StatusCode::OK, trailers),
        (Some(_), None) => Verdict::failure(FailureKind::Transport),
    }
}

/// The verdict on a body that fails. The request was sent, whatever the error's kind suggests.
pub(super) fn error_verdict(http: &Http, error: &BoxError) -> Verdict {
    let mut verdict = http.judge_error(&**error);
    verdict.sent = true;
    if verdict.outcome == Outcome::Failure(FailureKind::Connect) {
        verdict.outcome = Outcome::Failure(FailureKind::Transport);
    }
    verdict
}

impl<B: Body<Error: Into<BoxError>>, F: Follower> Body for Followed<B, F> {
    type Data = B::Data;
    type Error = BoxError;

    #[inline(always)]
    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let this = self.as_mut().project();
        let Some(mut body) = this.body.as_pin_mut() else { return Poll::Ready(None) };
        let mut poll = body.as_mut().poll_frame(cx).map_err(Into::into);
        let Some(Escort { follower, http, is_grpc }) = this.escort.as_deref_mut() else {
            return poll;
        };
        let grpc = is_grpc.then_some(&*http);
        if let Poll::Ready(Some(Err(error))) = poll {
            poll = Poll::Ready(Some(Err(follower.explain(error))));
        }
        match &poll {
            Poll::Pending => {
                let cut = ready!(follower.poll_idle(cx));
                return Poll::Ready(Some(Err(self.cut(cut))));
            }
            Poll::Ready(Some(Ok(frame))) if frame.is_data() && !body.is_end_stream() => {
                return match follower.frame() {
                    Some(cut) => Poll::Ready(Some(Err(self.cut(cut)))),
                    None => poll,
                };
            }
            Poll::Ready(last @ (Some(Ok(_)) | None)) => {
                if let Some(cut) = follower.last_frame() {
                    return Poll::Ready(Some(Err(self.cut(cut))));
                }
                let trailers = || last.as_ref()?.as_ref().ok()?.trailers_ref();
                follower.end(|| final_verdict(grpc, trailers()))
            }
            Poll::Ready(Some(Err(error))) => {
                follower.end(|| error_verdict(http, error));
            }
        }
        *this.escort = None;
        poll
    }

    #[inline(always)]
    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_some_and(B::is_end_stream)
    }

    #[inline(always)]
    fn size_hint(&self) -> SizeHint {
        match &self.body {
            Some(body) => body.size_hint(),
            None => SizeHint::new(),
        }
    }
}

impl<B: Default, F> Default for Followed<B, F> {
    fn default() -> Self {
        Followed { body: Some(B::default()), escort: None }
    }
}

impl<B: fmt::Debug, F> fmt::Debug for Followed<B, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.body.fmt(f)
    }
}
