//! A count of the calls in some state, for a limit that has no queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::meter::Gauge;

/// How many [`Counted`] are alive. Clones are the same count.
#[derive(Clone, Debug, Default)]
pub struct Headcount(Arc<AtomicU32>);

/// One of a [`Headcount`], until it is dropped.
#[derive(Debug)]
#[must_use = "it counts only until it is dropped"]
pub struct Counted(Headcount);

impl Headcount {
    /// The count now.
    #[inline]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    /// A gauge of the count.
    pub fn gauge(&self) -> Gauge {
        let count = self.clone();
        Box::new(move || count.get().into())
    }

    /// Counts one more, however many there are.
    #[inline]
    pub fn add(&self) -> Counted {
        self.0.fetch_add(1, Relaxed);
        Counted(self.clone())
    }

    /// Counts one more, if there are fewer than `limit`.
    #[inline]
    pub fn add_within(&self, limit: u32) -> Option<Counted> {
        self.0.fetch_update(Relaxed, Relaxed, |count| (count < limit).then(|| count + 1)).ok()?;
        Some(Counted(self.clone()))
    }
}

impl Drop for Counted {
    #[inline]
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}
