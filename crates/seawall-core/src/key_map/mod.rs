//! State per key, in bounded memory and with no sweeper.

mod capacity;
mod shard;

use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::net::IpAddr;
use std::num::NonZeroU64;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::quality::RandomState;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::key::{KeyBy, KeyText, Keys};
use crate::meter::{Event, Meter};
use capacity::{most_shards, shards_for};
use shard::Shard;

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

/// A key as a table knows it: a hash under a secret seed, so its size is fixed and its text is
/// never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(NonZeroU64);

impl Key {
    #[inline]
    fn from_hash(hash: u64) -> Key {
        Key(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }

    #[inline]
    fn shard(self, mask: usize) -> usize {
        self.0.get() as usize & mask
    }
}

#[repr(align(64))]
struct Locked<V>(Mutex<Shard<V>>);

/// A table of at most `capacity` keys. It drops idle ones before it grows.
///
/// When it is full, a new key takes the place of the least [`Worth`] among a few entries. If those
/// are all pinned, it uses the one state that all such keys share. So do requests without a key.
pub struct KeyMap<V> {
    /// Made for the first key, as many tables never see one.
    shards: OnceLock<Box<[Locked<V>]>>,
    most_shards: usize,
    /// One less than the number of shards in use. It changes only while all of them are locked.
    mask: AtomicUsize,
    capacity: AtomicUsize,
    keyless: Mutex<Option<V>>,
    seed: RandomState,
    meter: Meter,
}

impl<V> KeyMap<V> {
    /// An empty table, which counts its evictions and overflows in `meter`.
    pub fn new(capacity: usize, meter: Meter) -> KeyMap<V> {
        let most = most_shards(capacity);
        KeyMap {
            shards: OnceLock::new(),
            most_shards: most,
            mask: (shards_for(capacity, most) - 1).into(),
            capacity: capacity.into(),
            keyless: Mutex::new(None),
            seed: RandomState::default(),
            meter,
        }
    }

    #[inline]
    fn shards(&self) -> &[Locked<V>] {
        let empty = |_| Locked(Mutex::new(Shard::new()));
        self.shards.get_or_init(|| (0..self.most_shards).map(empty).collect())
    }

    /// Locks each shard in turn, if there are any.
    fn each_shard(&self) -> impl Iterator<Item = MutexGuard<'_, Shard<V>>> {
        self.shards.get().into_iter().flatten().map(|shard| shard.0.lock())
    }

    /// The key with this `text`.
    #[inline]
    pub fn key(&self, text: &[u8]) -> Key {
        let mut hasher = self.seed.build_hasher();
        hasher.write(text);
        Key::from_hash(hasher.finish())
    }

    /// The key of `address`, which differs from that of its text.
    #[inline(always)]
    pub fn address_key(&self, address: IpAddr) -> Key {
        Key::from_hash(match address {
            IpAddr::V4(address) => self.seed.hash_one(address.to_bits()),
            IpAddr::V6(address) => self.seed.hash_one((6u8, address.to_bits())),
        })
    }

    /// The key of `request`, if it has one.
    #[inline]
    pub fn key_of<Req>(&self, keys: &impl Keys<Req>, request: &Req, by: &KeyBy) -> Option<Key> {
        let mut text = KeyText::default();
        if keys.write_key(request, by, None, &mut text) {
            return Some(self.key(text.as_bytes()));
        }
        self.meter.count(Event::KeyMissing);
        None
    }

    #[inline(always)]
    fn shard(&self, key: Key) -> MutexGuard<'_, Shard<V>> {
        loop {
            let mask = self.mask.load(Relaxed);
            let shard = self.shards()[key.shard(mask)].0.lock();
            if self.mask.load(Relaxed) == mask {
                return shard;
            }
        }
    }

    /// Runs `visit` on the state of `key` if it has any, under a lock.
    pub fn existing<R>(&self, key: Option<Key>, visit: impl FnOnce(&mut V) -> R) -> Option<R> {
        match key {
            Some(key) => self.shard(key).get(key).map(visit),
            None => self.keyless.lock().as_mut().map(visit),
        }
    }

    /// Runs `visit` on the state of `key`, under a lock. If the key finds no room, it is set to
    /// `None`, which stands for the shared state.
    #[inline(always)]
    pub fn with<R>(
        &self,
        key: &mut Option<Key>,
        create: impl FnOnce() -> V,
        worth: impl Fn(&V) -> Worth,
        visit: impl FnOnce(&mut V) -> R,
    ) -> R {
        visit(&mut self.lock(key, create, worth))
    }

    /// As [`with`](Self::with), for a caller that holds the lock itself.
    #[inline(always)]
    pub fn lock(
        &self,
        key: &mut Option<Key>,
        create: impl FnOnce() -> V,
        worth: impl Fn(&V) -> Worth,
    ) -> MappedMutexGuard<'_, V> {
        let found = key.map(|key| MutexGuard::try_map(self.shard(key), |shard| shard.get(key)));
        match found {
            Some(Ok(state)) => state,
            Some(Err(shard)) => self.add(Some(shard), key, create, worth),
            None => self.add(None, key, create, worth),
        }
    }

    /// A new state for a `key` that its `shard` lacks, or else the shared one.
    #[inline(never)]
    fn add<'a>(
        &'a self,
        shard: Option<MutexGuard<'a, Shard<V>>>,
        key: &mut Option<Key>,
        create: impl FnOnce() -> V,
        worth: impl Fn(&V) -> Worth,
    ) -> MappedMutexGuard<'a, V> {
        if let Some((mut shard, key)) = shard.zip(*key) {
            let forgotten = shard.make_room(self.shard_capacity(), worth);
            match forgotten {
                Worth::Idle => {}
                Worth::Active(_) => self.meter.count(Event::KeyEvicted),
                Worth::Pinned => self.meter.count(Event::KeyOverflow),
            }
            if forgotten != Worth::Pinned {
                return MutexGuard::map(shard, |shard| shard.insert(key, create()));
            }
        }
        *key = None;
        MutexGuard::map(self.keyless.lock(), |state| state.get_or_insert_with(create))
    }

    /// What `read` makes of each state, the shared one too. It runs under a lock.
    pub fn collect<R>(&self, read: impl Fn(&V) -> R) -> Vec<R> {
        let mut all = Vec::from_iter(self.keyless.lock().as_ref().map(&read));
        self.each_shard().for_each(|shard| all.extend(shard.states().map(&read)));
        all
    }

    /// Forgets every state. They are dropped outside the locks.
    pub fn clear(&self) {
        let _keyless = self.keyless.lock().take();
        let forgotten = self.each_shard().map(|mut it| std::mem::replace(&mut *it, Shard::new()));
        forgotten.for_each(drop);
    }

    /// How many keys it holds.
    pub fn keys(&self) -> usize {
        self.each_shard().map(|shard| shard.len()).sum()
    }
}

impl<V> fmt::Debug for KeyMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyMap").field("keys", &self.keys()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_no_shards_until_it_is_given_a_key() {
        let table = KeyMap::<u8>::new(1000, Meter::new(&"test".into(), "test"));
        table.with(&mut None, u8::default, |_| Worth::Idle, |_| ());
        assert_eq!((table.keys(), table.collect(|_| ()).len()), (0, 1));
        table.clear();
        assert!(table.shards.get().is_none());
        table.with(&mut Some(table.key(b"first")), u8::default, |_| Worth::Idle, |_| ());
        assert_eq!(table.keys(), 1);
    }
}
