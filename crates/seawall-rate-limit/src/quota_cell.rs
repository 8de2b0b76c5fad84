use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

use crate::{Algorithm, Quota};

/// A quota that calls read without writing to shared memory: a sequence lock. Writers must take
/// turns.
#[derive(Debug)]
pub(crate) struct QuotaCell {
    /// Odd while a write is under way.
    version: AtomicU64,
    words: [AtomicU64; 8],
}

impl QuotaCell {
    pub(crate) fn new(quota: Quota) -> QuotaCell {
        let cell = QuotaCell { version: AtomicU64::new(0), words: Default::default() };
        cell.set(quota);
        cell
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Quota {
        loop {
            let version = self.version.load(Acquire);
            let word = |index: usize| self.words[index].load(Relaxed);
            let quota = Quota {
                count: word(0),
                period: word(1),
                interval: word(2),
                burst: word(3),
                warm_up: word(4),
                wait: word(5),
                concurrency: word(6),
                algorithm: match word(7) {
                    0 => Algorithm::TokenBucket,
                    1 => Algorithm::LeakyBucket,
                    2 => Algorithm::FixedWindow,
                    _ => Algorithm::SlidingWindow,
                },
            };
            fence(Acquire);
            if version.is_multiple_of(2) && self.version.load(Relaxed) == version {
                return quota;
            }
            std::thread::yield_now();
        }
    }

    pub(crate) fn set(&self, quota: Quota) {
        let Quota { count, period, interval, burst, warm_up, wait, concurrency, algorithm } = quota;
        let words = [count, period, interval, burst, warm_up, wait, concurrency, algorithm as u64];
        self.version.fetch_add(1, Relaxed);
        fence(Release);
        for (word, value) in self.words.iter().zip(words) {
            word.store(value, Relaxed);
        }
        self.version.fetch_add(1, Release);
    }
}
