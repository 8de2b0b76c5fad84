//! State per key, in bounded memory and with no sweeper.

use std::fmt;
use std::hash::{BuildHasher, Hasher};

use foldhash::{fast, quality};
use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::key::{KeyBy, Keys};
use crate::meter::{Event, Meter};

const MOST_SHARDS: usize = 64;
/// Small shards fill unevenly, and would forget keys long before the table is full.
const SMALLEST_SHARD: usize = 1024;
/// How many entries a full shard looks at to choose one to forget.
const SAMPLE: usize = 8;

/// How much is lost if a key's state is forgotten. Lesser goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// Nothing: it is the same as new.
    Idle,
    /// Something. Among these, the lowest number goes first.
    Active(u64),
    /// The key is being held back, and must not be able to wash itself out.
    Pinned,
}

/// A key as the table knows it: a hash under a secret seed, so its size is fixed and its text is
/// never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

#[repr(align(64))]
struct Shard<V>(Mutex<IndexMap<Key, V, fast::FixedState>>);

/// A table of at most `capacity` keys.
///
/// When it is full, a new key takes the place of the least [`Worth`] among a few entries. If those
/// are all pinned, it uses the one state that all such keys share. So do requests without a key.
pub struct KeyMap<V> {
    shards: Box<[Shard<V>]>,
    shard_capacity: usize,
    keyless: Mutex<Option<V>>,
    seed: quality::RandomState,
    meter: Meter,
}

impl<V> KeyMap<V> {
    /// An empty table, which counts its evictions and overflows in `meter`.
    pub fn new(capacity: usize, meter: Meter) -> KeyMap<V> {
        let count = 1 << (capacity / SMALLEST_SHARD).clamp(1, MOST_SHARDS).ilog2();
        KeyMap {
            shards: (0..count).map(|_| Shard(Mutex::default())).collect(),
            shard_capacity: (capacity / count).max(1),
            keyless: Mutex::new(None),
            seed: quality::RandomState::default(),
            meter,
        }
    }

    /// The key of `request`, if it has one.
    #[inline]
    pub fn key_of<Req>(&self, keys: &impl Keys<Req>, request: &Req, by: &KeyBy) -> Option<Key> {
        let mut hasher = self.seed.build_hasher();
        if keys.write_key(request, by, &mut hasher) {
            return Some(Key(hasher.finish()));
        }
        self.meter.count(Event::KeyMissing);
        None
    }

    #[inline]
    fn shard(&self, key: Key) -> &Mutex<IndexMap<Key, V, fast::FixedState>> {
        &self.shards[key.0 as usize & (self.shards.len() - 1)].0
    }

    /// Runs `visit` on the state of `key` if it has any, under a lock.
    pub fn existing<R>(&self, key: Key, visit: impl FnOnce(&mut V) -> R) -> Option<R> {
        self.shard(key).lock().get_mut(&key).map(visit)
    }

    /// Runs `visit` on the state of `key`, under a lock.
    #[inline]
    pub fn with<R>(
        &self,
        key: Option<Key>,
        create: impl FnOnce() -> V,
        worth: impl Fn(&V) -> Worth,
        visit: impl FnOnce(&mut V) -> R,
    ) -> R {
        if let Some(key) = key {
            let mut shard = self.shard(key).lock();
            if let Some(state) = shard.get_mut(&key) {
                return visit(state);
            }
            if shard.len() < self.shard_capacity || self.make_room(&mut shard, worth) {
                return visit(shard.entry(key).or_insert_with(create));
            }
        }
        visit(self.keyless.lock().get_or_insert_with(create))
    }

    fn make_room(
        &self,
        shard: &mut IndexMap<Key, V, fast::FixedState>,
        worth: impl Fn(&V) -> Worth,
    ) -> bool {
        let first = fastrand::usize(..shard.len());
        let sample = (first..first + SAMPLE).map(|index| index % shard.len());
        match sample.map(|index| (worth(&shard[index]), index)).min() {
            None | Some((Worth::Pinned, _)) => {
                self.meter.count(Event::KeyOverflow);
                false
            }
            Some((worth, index)) => {
                if worth != Worth::Idle {
                    self.meter.count(Event::KeyEvicted);
                }
                shard.swap_remove_index(index).is_some()
            }
        }
    }

    /// How many keys it holds.
    pub fn keys(&self) -> usize {
        self.shards.iter().map(|shard| shard.0.lock().len()).sum()
    }
}

impl<V> fmt::Debug for KeyMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyMap").field("keys", &self.keys()).finish_non_exhaustive()
    }
}
