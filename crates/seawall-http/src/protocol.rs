//! The protocol itself, and what the user can change about it.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderName};
use http::{Request, Response, StatusCode};
use http_body::Body;
use http_body_util::{Either, Empty};
use seawall_core::protocol::{Follower, Protocol, Substitute};
use seawall_core::{BoxError, Degraded, PathPattern, Rejection, Verdict};

use crate::body::Followed;
use crate::classify::{Answer, classify_error};
use crate::grpc;

static IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// A request extension that declares this one request safe to repeat.
#[derive(Clone, Copy, Debug)]
pub struct Idempotent;

#[derive(Clone, Copy)]
struct StandIn;

/// Marks an `Idempotency-Key` that the caller did not give, and so does not ask for retries.
#[derive(Clone, Copy)]
pub(crate) struct KeyIsOurs;

/// The protocol of HTTP and gRPC services.
///
/// | Answer | Outcome | Retried |
/// |---|---|---|
/// | 1xx to 3xx; OK | success | no |
/// | other 4xx, 501, 505; NOT_FOUND and the like | success | no |
/// | 408, 429; RESOURCE_EXHAUSTED with pushback | ignored | yes |
/// | 503 with `Retry-After`; UNAVAILABLE with pushback | overload | yes |
/// | 502, 503, 504; UNAVAILABLE; transport errors | failure | yes |
/// | other 5xx; UNKNOWN, INTERNAL, DATA_LOSS | failure | by choice |
/// | DEADLINE_EXCEEDED | failure | no |
///
/// ```
/// use seawall_core::{FailureKind, Verdict};
/// use seawall_http::Http;
///
/// let protocol = Http::new().idempotent(["/search"]).classify(|answer| {
///     let soft_failure = answer.headers.contains_key("x-backend-error");
///     soft_failure.then(|| Verdict::failure(FailureKind::Server).transient())
/// });
/// ```
#[derive(Clone, Default)]
pub struct Http {
    choices: Option<Arc<Choices>>,
    /// Not among the choices, whose reference count all threads would then write to.
    reads_quotas: bool,
    repeats_all: bool,
}

type AnswerClassifier = dyn Fn(Answer<'_>) -> Option<Verdict> + Send + Sync;
type ErrorClassifier = dyn Fn(&(dyn Error + 'static)) -> Option<Verdict> + Send + Sync;

#[derive(Clone, Default)]
struct Choices {
    answers: Option<Arc<AnswerClassifier>>,
    errors: Option<Arc<ErrorClassifier>>,
    idempotent: Vec<PathPattern>,
}

impl Http {
    /// The protocol as the table describes it.
    pub const fn new() -> Http {
        Http { choices: None, reads_quotas: false, repeats_all: false }
    }

    /// Has `classify` read each response head and each gRPC response's trailers first. `None`
    /// leaves it to the table.
    #[must_use]
    pub fn classify(
        mut self,
        classify: impl Fn(Answer<'_>) -> Option<Verdict> + Send + Sync + 'static,
    ) -> Http {
        self.choices().answers = Some(Arc::new(classify));
        self
    }

    /// Has `classify` read each error first. `None` leaves it to the table.
    #[must_use]
    pub fn classify_errors(
        mut self,
        classify: impl Fn(&(dyn Error + 'static)) -> Option<Verdict> + Send + Sync + 'static,
    ) -> Http {
        self.choices().errors = Some(Arc::new(classify));
        self
    }

    /// Declares requests to `paths` safe to repeat. Without that, those are: the methods that HTTP
    /// defines so, and requests with an `Idempotency-Key` or the [`Idempotent`] extension.
    #[must_use]
    pub fn idempotent(mut self, paths: impl IntoIterator<Item: Into<PathPattern>>) -> Http {
        for path in paths {
            self.choices().idempotent.push(path.into());
        }
        self
    }

    /// Also reads the rate-limit headers of good answers, for a rate limit that obeys them. A 429
    /// is read in any case.
    #[must_use]
    #[doc(hidden)]
    pub fn reading_quotas(mut self) -> Http {
        self.reads_quotas = true;
        self
    }

    /// Declares every request safe to repeat if `all` holds, without the allocation that a
    /// pattern takes.
    #[must_use]
    #[inline]
    #[doc(hidden)]
    pub fn all_idempotent(self, all: bool) -> Http {
        Http { repeats_all: all, ..self }
    }

    /// A clone whose own clones count their references apart from this one's.
    #[must_use]
    #[doc(hidden)]
    pub fn apart(&self) -> Http {
        Http { choices: self.choices.as_deref().cloned().map(Arc::new), ..*self }
    }

    fn choices(&mut self) -> &mut Choices {
        Arc::make_mut(self.choices.get_or_insert_default())
    }

    #[inline(always)]
    pub(crate) fn judge(&self, status: StatusCode, headers: &HeaderMap) -> Verdict {
        let is_plain = self.choices.is_none() && !self.reads_quotas;
        if is_plain && status == StatusCode::OK && !grpc::has_code(headers) {
            return Verdict::success();
        }
        self.judge_closely(Answer { status, headers })
    }

    #[inline(never)]
    fn judge_closely(&self, answer: Answer<'_>) -> Verdict {
        let chosen = self.choices.as_ref().and_then(|choices| choices.answers.as_ref()?(answer));
        let verdict = chosen.unwrap_or_else(|| answer.verdict());
        let is_unsaid = self.reads_quotas && verdict.quota_reset.is_none();
        if is_unsaid {
            verdict.quota_spent(crate::quota::spent_for(answer.headers))
        } else {
            verdict
        }
    }

    pub(crate) fn judge_error(&self, error: &(dyn Error + 'static)) -> Verdict {
        let chosen = self.choices.as_ref().and_then(|choices| choices.errors.as_ref()?(error));
        chosen.unwrap_or_else(|| classify_error(error))
    }

    #[inline(always)]
    pub(crate) fn may_repeat<B>(&self, request: &Request<B>) -> bool {
        request.method().is_idempotent()
            || request.extensions().get::<Idempotent>().is_some()
            || crate::seldom::get(request.headers(), &IDEMPOTENCY_KEY).is_some_and(|key| {
                !key.is_empty() && request.extensions().get::<KeyIsOurs>().is_none()
            })
            || self.is_declared(request.uri().path())
    }

    #[inline(always)]
    pub(crate) fn is_declared(&self, path: &str) -> bool {
        self.repeats_all
            || self
                .choices
                .as_ref()
                .is_some_and(|choices| choices.idempotent.iter().any(|it| it.matches(path)))
    }
}

impl<B: Body> Protocol<Response<B>> for Http {
    type Followed<F: Follower> = Response<Followed<B, F>>;

    #[inline(always)]
    fn classify(&self, response: &Response<B>) -> Verdict {
        self.judge(response.status(), response.headers())
    }

    fn rejection<'a>(&self, response: &'a Response<B>) -> Option<&'a Rejection> {
        response.extensions().get()
    }

    fn classify_error(&self, error: &(dyn Error + 'static)) -> Verdict {
        self.judge_error(error)
    }

    #[inline(always)]
    fn follow<F: Follower>(&self, response: Response<B>, follower: Option<F>) -> Self::Followed<F> {
        Followed::attach(self, response, follower)
    }
}

impl<A, B> Substitute<Response<A>, Response<B>> for Http
where
    A: Body,
    B: Body<Data = Bytes, Error: Into<BoxError>>,
{
    type Either = Response<Either<A, Either<B, Empty<Bytes>>>>;

    #[inline(always)]
    fn primary(&self, response: Response<A>) -> Self::Either {
        crate::note_degraded(response.headers());
        response.map(Either::Left)
    }

    fn is_stand_in(&self, response: &Response<A>) -> bool {
        response.extensions().get::<StandIn>().is_some()
    }

    fn release(&self, mut response: Self::Either) -> Self::Either {
        for about_the_body in [CONTENT_LENGTH, CONTENT_ENCODING] {
            response.headers_mut().remove(about_the_body);
        }
        response.map(|_| Either::Right(Either::Right(Empty::new())))
    }

    fn substitute(&self, mut response: Response<B>) -> Self::Either {
        crate::degraded::mark(&mut response, Degraded::Fallback);
        response.extensions_mut().insert(StandIn);
        response.map(|body| Either::Right(Either::Left(body)))
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").finish_non_exhaustive()
    }
}
