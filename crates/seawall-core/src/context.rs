//! What a call inherits from the request that is being handled.
//!
//! A layer enters the context around each poll of its inner future, so outbound calls anywhere in
//! a handler see it. A spawned task does not, unless it is wrapped in [`inherit`]:
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! use std::time::Duration;
//! use seawall_core::context;
//!
//! let left = context::within(Duration::from_secs(2), async {
//!     tokio::spawn(context::inherit(async { context::time_left() })).await.unwrap()
//! });
//! assert!(left.await.unwrap() <= Duration::from_secs(2));
//! # }
//! ```

use std::cell::Cell;
use std::future::{Future, IntoFuture};
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;

use crate::request_scope::RequestScope;
use crate::time::Tick;
use crate::{Priority, local};

thread_local! {
    static CURRENT: Cell<CallContext> = const { Cell::new(CallContext::NONE) };
}

/// When a whole call must be over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expiry {
    /// The moment itself.
    pub at: Tick,
    /// Work that began before this had a fair chance, so the expiry is its failure. It is
    /// [`Tick::ZERO`] when the caller chose the deadline, which proves nothing.
    pub blames_before: Tick,
}

impl Expiry {
    /// No deadline.
    pub const NONE: Expiry = Expiry { at: Tick::NEVER, blames_before: Tick::ZERO };

    /// A limit that this program set. It blames work that had half of it or more.
    #[inline]
    pub fn own(start: Tick, limit: Duration) -> Expiry {
        Expiry { at: start + limit, blames_before: start + limit / 2 }
    }

    /// A limit that the caller set.
    #[inline]
    pub fn callers(start: Tick, limit: Duration) -> Expiry {
        Expiry { at: start + limit, blames_before: Tick::ZERO }
    }

    /// Whichever comes first.
    #[inline]
    pub fn earlier(self, other: Expiry) -> Expiry {
        if other.at < self.at { other } else { self }
    }

    /// Whether there is a deadline.
    #[inline]
    pub fn is_set(self) -> bool {
        self.at != Tick::NEVER
    }

    /// Whether a timeout reported at `now` is this deadline, as enforced further downstream.
    /// Each hop rounds the time left down and keeps a margin, so theirs comes a little early.
    #[inline]
    pub fn explains_timeout(self, now: Tick) -> bool {
        self.at <= now + Duration::from_millis(25)
    }
}

/// Everything that travels with a call.
#[derive(Clone, Copy, Debug)]
pub struct CallContext {
    /// The whole-call deadline.
    pub expiry: Expiry,
    /// How much the call matters.
    pub priority: Priority,
    cut: Tick,
}

impl CallContext {
    const NONE: CallContext =
        CallContext { expiry: Expiry::NONE, priority: Priority::Normal, cut: Tick::ZERO };

    /// The context of the code that is running.
    #[inline]
    pub fn current() -> CallContext {
        local::get(&CURRENT)
    }

    /// Makes this the current context until the guard is dropped. Never hold that across an await.
    #[inline]
    pub fn enter(self) -> Entered {
        Entered { previous: local::replace(&CURRENT, self), not_send: PhantomData }
    }

    /// Runs `future` in this context.
    pub fn scope<F: IntoFuture>(self, future: F) -> Scoped<F::IntoFuture> {
        self.scope_with(|| future.into_future())
    }

    /// Runs `start`, and the future that it makes, in this context.
    #[inline(always)]
    pub fn scope_with<F>(self, start: impl FnOnce() -> F) -> Scoped<F> {
        let context = CallContext { cut: Tick::ZERO, ..self };
        let _entered = context.enter();
        Scoped { context, narrows: Narrows::Nothing, request: None, future: start() }
    }
}

/// The time until the current deadline, if there is one.
pub fn time_left() -> Option<Duration> {
    let expiry = CallContext::current().expiry;
    expiry.is_set().then(|| expiry.at.since(Tick::now()))
}

/// Gives `future` the current context, wherever it later runs.
pub fn inherit<F: IntoFuture>(future: F) -> Scoped<F::IntoFuture> {
    Scoped { request: RequestScope::current(), ..CallContext::current().scope(future) }
}

/// Frees `future` from the current context, for work that should outlast the request.
pub fn detach<F: IntoFuture>(future: F) -> Scoped<F::IntoFuture> {
    CallContext::NONE.scope(future)
}

/// As [`detach`], and `start` makes the future outside the current context too.
pub fn detached<F>(start: impl FnOnce() -> F) -> Scoped<F> {
    CallContext::NONE.scope_with(start)
}

/// Makes the protected calls in `future` end within `limit` from now, or sooner if they must.
pub fn within<F: IntoFuture>(limit: Duration, future: F) -> Scoped<F::IntoFuture> {
    let mut context = CallContext::current();
    context.expiry = context.expiry.earlier(Expiry::callers(Tick::now(), limit));
    Scoped { narrows: Narrows::Deadline, ..context.scope(future) }
}

/// The priority of the request that is being handled.
#[inline]
pub fn priority() -> Priority {
    CallContext::current().priority
}

/// Gives the protected calls in `future` this priority, here and downstream.
pub fn with_priority<F: IntoFuture>(priority: Priority, future: F) -> Scoped<F::IntoFuture> {
    let context = CallContext { priority, ..CallContext::current() };
    Scoped { narrows: Narrows::Priority, ..context.scope(future) }
}

/// Drops timed-out work in `drop_work`, so that the layers inside can tell it from a hang-up.
pub fn cut(expiry: Expiry, drop_work: impl FnOnce()) {
    let _entered = CallContext { cut: expiry.blames_before, ..CallContext::current() }.enter();
    drop_work();
}

/// [`Expiry::blames_before`] of the timeout that is dropping the current work, if one is.
pub fn cut_blames_before() -> Tick {
    CallContext::current().cut
}

/// Restores the previous [`CallContext`] on drop.
#[derive(Debug)]
#[must_use = "the context is left when this is dropped"]
pub struct Entered {
    previous: CallContext,
    not_send: PhantomData<*const ()>,
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        local::replace(&CURRENT, self.previous);
    }
}

/// The one part that a scope is about. Such a scope is made before any that is written around it,
/// so it takes the rest from where it is polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Narrows {
    Nothing,
    Deadline,
    Priority,
}

impl Narrows {
    #[inline(always)]
    fn merge(self, mut own: CallContext) -> CallContext {
        if self != Narrows::Nothing {
            let around = CallContext::current();
            own.expiry = own.expiry.earlier(around.expiry);
            if self == Narrows::Deadline && around.priority != Priority::Normal {
                own.priority = around.priority;
            }
        }
        own
    }
}

pin_project! {
    /// A future that runs in a [`CallContext`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless polled"]
    pub struct Scoped<F> {
        context: CallContext,
        narrows: Narrows,
        request: Option<RequestScope>,
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _entered = this.narrows.merge(*this.context).enter();
        match this.request {
            Some(request) => request.run_elsewhere(|| this.future.poll(cx)),
            None => this.future.poll(cx),
        }
    }
}
