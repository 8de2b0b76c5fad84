//! Idempotency keys, and how the code that applies a write learns its own.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

tokio::task_local! {
    /// The idempotency key of the write that is being applied.
    pub(crate) static ID: String;
    /// The [`State::identity`](crate::state::State::identity) of the queue that is delivering.
    pub(crate) static DELIVERER: usize;
}

/// The idempotency key of the write that this task is applying, directly or from a queue.
pub fn idempotency_key() -> Option<String> {
    ID.try_with(String::clone).ok()
}

/// Makes 128-bit keys from a randomly keyed hash. A caller that could guess the next one could
/// send it as its own, and have another's write skipped as a repeat.
#[derive(Default)]
pub(crate) struct Ids {
    secret: RandomState,
    count: AtomicU64,
}

impl Ids {
    pub(crate) fn next(&self) -> String {
        let count = self.count.fetch_add(1, Relaxed);
        let [high, low] = [0u8, 1].map(|half| self.secret.hash_one((count, half)));
        format!("{high:016x}{low:016x}")
    }
}
