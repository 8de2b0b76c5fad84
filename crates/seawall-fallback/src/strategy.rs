//! Where a fallback's answer comes from.

use std::any::Any;
use std::future::{Future, Ready, ready};
use std::marker::PhantomData;

use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Replay;
use seawall_core::shared::Shared;
use seawall_core::{BoxError, Outcome, shareable};
use tower_service::Service;

use crate::Cause;

/// How much of a streamed body is kept for a backup service.
const REPLAY_CAP: u64 = 256 * 1024;

/// Makes the stand-in for a response to `Req`, in the protocol `P`.
pub trait Strategy<Req, P>: Clone {
    /// What a call keeps in case it fails.
    type Kept;
    /// The stand-in.
    type Response;
    /// Why there is no stand-in after all.
    type Error: Into<BoxError>;
    /// The making of the stand-in.
    type Future: Future<Output = Result<Self::Response, Self::Error>>;

    /// Whether making the stand-in can take time, and so counts against the fallback's limit.
    const WAITS: bool = true;

    /// Runs before the first call. `None` means that this request has no fallback.
    fn keep(&self, request: &mut Req, protocol: &P) -> Option<Self::Kept>;

    /// Starts on the stand-in, unless there must be none for this cause.
    fn start(kept: Self::Kept, cause: Cause<'_>, protocol: &P) -> Option<Self::Future>;

    /// What stands in if [`start`](Self::start) comes to nothing. It must be ready at once.
    fn last_resort(_kept: &Self::Kept, _cause: Cause<'_>) -> Option<Self::Response> {
        None
    }

    /// Whether making the stand-in carries out a request that must not be repeated.
    fn writes(_kept: &Self::Kept) -> bool {
        false
    }

    /// Whether the stand-in is itself a failure.
    fn is_failure(_response: &Self::Response, _protocol: &P) -> bool {
        false
    }
}

/// See [`Fallback::value`](crate::Fallback::value).
pub struct Value<T>(Shared<Constant>, PhantomData<fn() -> T>);

/// Its type is erased so that it can be [`Shared`], which spares each call two reference counts.
struct Constant(Box<dyn Any + Send + Sync>);

shareable!(Constant);

impl<T: Any + Send + Sync> Value<T> {
    pub(crate) fn new(value: T) -> Value<T> {
        Value(Shared::new(Constant(Box::new(value))), PhantomData)
    }
}

impl<T> Clone for Value<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Value(self.0.clone(), PhantomData)
    }
}

impl<T> std::fmt::Debug for Value<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Value")
    }
}

impl<T: Clone + 'static, Req, P> Strategy<Req, P> for Value<T> {
    type Kept = Self;
    type Response = T;
    type Error = BoxError;
    type Future = Ready<Result<T, BoxError>>;

    const WAITS: bool = false;

    #[inline]
    fn keep(&self, _: &mut Req, _: &P) -> Option<Self> {
        Some(self.clone())
    }

    fn start(kept: Self, _: Cause<'_>, _: &P) -> Option<Self::Future> {
        Some(ready(Ok(T::clone(kept.0.0.downcast_ref()?))))
    }
}

/// See [`Fallback::function`](crate::Fallback::function).
#[derive(Clone, Debug)]
pub struct Function<F>(F);

impl<F> Function<F> {
    /// The strategy of calling `function`.
    pub fn new<Fut>(function: F) -> Self
    where
        F: FnOnce(Cause<'_>) -> Fut,
    {
        Function(function)
    }
}

impl<F, Fut, T, E, Req, P> Strategy<Req, P> for Function<F>
where
    F: FnOnce(Cause<'_>) -> Fut + Clone,
    Fut: Future<Output = Result<T, E>>,
    E: Into<BoxError>,
{
    type Kept = F;
    type Response = T;
    type Error = E;
    type Future = Fut;

    #[inline]
    fn keep(&self, _: &mut Req, _: &P) -> Option<F> {
        Some(self.0.clone())
    }

    fn start(function: F, cause: Cause<'_>, _: &P) -> Option<Fut> {
        Some(function(cause))
    }
}

/// See [`Fallback::service`](crate::Fallback::service).
#[derive(Clone, Debug)]
pub struct Backup<S>(pub(crate) S);

impl<S, Req, P> Strategy<Req, P> for Backup<S>
where
    S: Service<Req, Error: Into<BoxError>> + Clone,
    P: Replay<Req, S::Response>,
{
    /// The service, the request, and whether it is idempotent.
    type Kept = (S, P::Kept, bool);
    type Response = S::Response;
    type Error = BoxError;
    type Future = Dispatch<S, Req, S::Future>;

    fn keep(&self, request: &mut Req, protocol: &P) -> Option<Self::Kept> {
        Some((self.0.clone(), protocol.keep(request, REPLAY_CAP)?, protocol.is_idempotent(request)))
    }

    fn start(kept: Self::Kept, cause: Cause<'_>, protocol: &P) -> Option<Self::Future> {
        let (mut service, mut request, idempotent) = kept;
        let is_safe = idempotent || !cause.verdict.sent;
        let request = is_safe.then(|| protocol.again(&mut request, 0))??;
        Some(Dispatch::start(&mut service, request))
    }

    fn writes((_, _, idempotent): &Self::Kept) -> bool {
        !idempotent
    }

    fn is_failure(response: &S::Response, protocol: &P) -> bool {
        protocol.classify(response).outcome != Outcome::Success
    }
}
