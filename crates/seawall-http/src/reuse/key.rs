//! What tells one read from another.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;

/// A GET's target and headers.
#[derive(Clone, PartialEq, Eq)]
pub struct ReadKey {
    /// Worked out once, as a miss needs it five times, and an eviction would read a cold text for it.
    hash: u64,
    text: Arc<[u8]>,
}

impl ReadKey {
    pub(super) fn new(text: &[u8]) -> ReadKey {
        static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        ReadKey { hash: SEED.hash_one(text), text: text.into() }
    }
}

impl Hash for ReadKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// It can hold credentials, so this does not show it.
impl std::fmt::Debug for ReadKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ReadKey")
    }
}
