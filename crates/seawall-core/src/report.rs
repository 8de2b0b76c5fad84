//! What happened to one call, on request.

use std::cell::RefCell;
use std::future::IntoFuture;
use std::pin::pin;

use crate::{BoxError, Degraded, Outcome, Rejection, degraded};

tokio::task_local! {
    static REPORT: RefCell<Report>;
}

/// What the layers did during a [`report`]. If it covers several calls, it adds them up.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The attempts that were let through to the dependency, as the retry stage counts them.
    pub attempts: u32,
    /// Whether any timeout or deadline expired.
    pub timed_out: bool,
    /// The last refusal by one of our own stages.
    pub rejected_by: Option<Rejection>,
    /// Whether a fallback gave the answer.
    pub served_by_fallback: bool,
    /// How the answer falls short of the real one, if it does.
    pub degraded: Option<Degraded>,
    /// The first failure that a retry or a fallback hid.
    pub original_error: Option<String>,
}

/// Runs `call`, and returns what the layers did beside its output.
pub async fn report<F: IntoFuture>(call: F) -> (F::Output, Report) {
    let mut scope = pin!(REPORT.scope(RefCell::default(), async { call.await }));
    let output = scope.as_mut().await;
    (output, scope.take_value().unwrap_or_default().into_inner())
}

/// Adds to the report, if one was asked for.
#[inline]
pub fn note(edit: impl FnOnce(&mut Report)) {
    let _ = REPORT.try_with(|report| edit(&mut report.borrow_mut()));
}

/// Notes a failure that the caller will not see, unless an earlier one is noted.
pub fn note_hidden(error: Option<&BoxError>, outcome: Outcome) {
    let describe = || error.map_or_else(|| outcome.to_string(), BoxError::to_string);
    note(|report| {
        report.original_error.get_or_insert_with(describe);
    });
}

/// Notes that a fallback answered in place of this failure.
pub fn note_fallback(error: Option<&BoxError>, outcome: Outcome) {
    note_hidden(error, outcome);
    note(|report| report.served_by_fallback = true);
    degraded::note(Degraded::Fallback);
}
