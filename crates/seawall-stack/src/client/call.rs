//! Protection for any async function.

use std::error::Error;
use std::future::{Future, IntoFuture};

use seawall_core::protocol::Once;
use seawall_core::{BoxError, Plain, Verdict};
use seawall_fallback::{Cause, FallbackService, Function};
use tower_layer::Layer;
use tower_service::Service;

use super::Client;
use super::functions::{Repeated, Stack};

impl Client {
    /// Protects `future`, such as a query or a queue send. It is never retried.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
    /// # async fn balance(user: u32) -> std::io::Result<i64> { Err(std::io::Error::other("down")) }
    /// let wall = seawall_stack::Seawall::new();
    /// let ledger = wall.client("ledger");
    ///
    /// assert!(ledger.run(balance(7)).await.is_err());
    /// let shown = ledger.run_idempotent(|| balance(7)).fallback(|_| async { Ok(0) }).await?;
    /// assert_eq!(shown, 0);
    /// # Ok(()) }
    /// ```
    pub fn run<Fut, T, E>(&self, future: Fut) -> Call<'_, Once<Fut>, T>
    where
        Fut: Future<Output = Result<T, E>>,
        E: Into<BoxError>,
    {
        Call::new(self, Once(future), Plain::new())
    }

    /// Protects the futures that `function` makes, and retries or hedges them. It must be safe to
    /// repeat.
    pub fn run_idempotent<F, Fut, T, E>(&self, function: F) -> Call<'_, Repeated<F>, T>
    where
        F: Fn() -> Fut + Clone,
        Fut: Future<Output = Result<T, E>>,
        E: Into<BoxError>,
    {
        Call::new(self, Repeated(function), Plain::new().idempotent())
    }
}

/// One protected call of a function that gives a `T`. Await it.
///
/// Its error is a [`Rejection`](seawall_core::Rejection) or the function's own, and
/// [`find`](seawall_core::find) gets at either. Every error counts as the dependency's failure
/// unless [`expect_errors`](Self::expect_errors) says otherwise.
#[must_use = "a call does nothing unless it is awaited"]
pub struct Call<'a, W, T, E = ()> {
    client: &'a Client,
    work: W,
    protocol: Plain<(), E>,
    output: std::marker::PhantomData<fn() -> T>,
}

type WithFallback<F, E> = FallbackService<Function<F>, Plain<(), E>, Stack<E>>;

impl<'a, W, T, E: Clone> Call<'a, W, T, E> {
    fn new(client: &'a Client, work: W, protocol: Plain<(), E>) -> Self {
        Call { client, work, protocol, output: std::marker::PhantomData }
    }

    #[inline]
    fn stack(&self) -> Stack<E> {
        Stack { stages: self.client.stages(), protocol: self.protocol.clone() }
    }

    /// Says which errors of type `X` are ordinary answers, such as "no such row". Those are
    /// returned as they are, with no retry and no fallback, and count as successes.
    pub fn expect_errors<X: Error + 'static>(
        self,
        is_expected: impl Fn(&X) -> bool + Clone,
    ) -> Call<'a, W, T, impl Fn(&(dyn Error + 'static)) -> Option<Verdict> + Clone> {
        self.classify_errors(move |error| {
            is_expected(seawall_core::find(error)?).then(Verdict::caller_error)
        })
    }

    /// Says what each error means. `None` leaves it a transient failure.
    pub fn classify_errors<F>(self, classify: F) -> Call<'a, W, T, F>
    where
        F: Fn(&(dyn Error + 'static)) -> Option<Verdict> + Clone,
    {
        Call::new(self.client, self.work, self.protocol.classify_errors(classify))
    }

    /// Answers with what `function` gives if the call fails or is rejected. Its future cannot keep
    /// the cause, so write `|cause| async { .. }`, not `async |cause| ..`.
    pub fn fallback<F, Fut>(self, function: F) -> CallOr<'a, W, T, E, F>
    where
        F: FnOnce(Cause<'_>) -> Fut + Clone,
        Fut: Future<Output = Result<T, BoxError>>,
    {
        CallOr { call: self, function: Function::new(function) }
    }
}

/// A [`Call`] with a fallback. Await it.
#[must_use = "a call does nothing unless it is awaited"]
pub struct CallOr<'a, W, T, E, F> {
    call: Call<'a, W, T, E>,
    function: Function<F>,
}

impl<W, T, E: Clone, F: Clone> IntoFuture for CallOr<'_, W, T, E, F>
where
    WithFallback<F, E>: Service<W, Response = T, Error = BoxError>,
{
    type Output = Result<T, BoxError>;
    type IntoFuture = <WithFallback<F, E> as Service<W>>::Future;

    fn into_future(self) -> Self::IntoFuture {
        let CallOr { call, function } = self;
        let stack = call.stack();
        stack.stages.fallback.with(function).layer(call.protocol).layer(stack).call(call.work)
    }
}

impl<W, T, E: Clone> IntoFuture for Call<'_, W, T, E>
where
    Stack<E>: Service<W, Response = T, Error = BoxError>,
{
    type Output = Result<T, BoxError>;
    type IntoFuture = <Stack<E> as Service<W>>::Future;

    /// The stack is always ready.
    #[inline]
    fn into_future(self) -> Self::IntoFuture {
        self.stack().call(self.work)
    }
}
