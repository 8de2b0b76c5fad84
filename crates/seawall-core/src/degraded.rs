//! Tells the layers further out that an answer is not the real thing.
//!
//! A page that was built from a stale value is itself stale, and no cache may keep it. So a layer
//! that steps an answer down leaves a [`note`], and any layer around it can [`watch`] for one,
//! whatever code lies between them. A spawned task's notes count if it is wrapped in
//! [`inherit`](crate::context::inherit), and then for the whole of the rest of its request.

use std::cell::Cell;

use crate::{local, report, request_scope};

/// How an answer falls short of the real one. Worse is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Degraded {
    /// A write was accepted, and is yet to be applied.
    Queued,
    /// It was right some time ago.
    Stale,
    /// A part that is switched off is missing.
    Partial,
    /// It stands in for the real one.
    Fallback,
}

impl Degraded {
    /// Its name in the `x-degraded` header.
    pub fn name(self) -> &'static str {
        ["queued", "stale", "partial", "fallback"][self as usize]
    }

    /// The kind that has this name. One that is not known counts as the worst.
    pub fn named(name: &[u8]) -> Degraded {
        let known = [Degraded::Queued, Degraded::Stale, Degraded::Partial];
        known.into_iter().find(|it| it.name().as_bytes() == name).unwrap_or(Degraded::Fallback)
    }
}

thread_local! {
    static NOTED: Cell<Option<Degraded>> = const { Cell::new(None) };
}

/// Notes that the answer in the making is degraded.
#[cold]
pub fn note(how: Degraded) {
    NOTED.set(NOTED.get().max(Some(how)));
    report::note(|report| report.degraded = report.degraded.max(Some(how)));
}

/// Runs `work`, such as one poll, and adds what it notes to `seen`. Outer watchers see it too.
#[inline(always)]
pub fn watch<T>(seen: &mut Option<Degraded>, work: impl FnOnce() -> T) -> T {
    let watch = Watch::begin();
    let output = work();
    watch.end(seen);
    output
}

/// [`watch`] in two steps, which spares a large output its move out of a closure.
#[derive(Debug)]
#[must_use]
#[doc(hidden)]
pub struct Watch(Option<Degraded>);

impl Watch {
    #[inline(always)]
    pub fn begin() -> Watch {
        Watch(local::replace(&NOTED, None))
    }

    #[inline(always)]
    pub fn end(self, seen: &mut Option<Degraded>) {
        let Watch(before) = self;
        let noted = local::replace(&NOTED, before).max(request_scope::degraded_elsewhere());
        if noted.is_some() {
            *seen = noted.max(*seen);
            local::replace(&NOTED, noted.max(before));
        }
    }
}

/// Awaits `future`, and gives what it noted beside its output.
pub async fn watched<F: Future>(future: F) -> (F::Output, Option<Degraded>) {
    let (mut future, mut seen) = (std::pin::pin!(future), None);
    let output = std::future::poll_fn(|cx| watch(&mut seen, || future.as_mut().poll(cx))).await;
    (output, seen)
}
