//! One part of a table. Keys are hashes already, so it probes linearly: a look-up misses the cache
//! once, and entries can be sampled for eviction, neither of which a general hash map offers.

use super::{Key, Worth};

/// How many entries a full shard looks at to choose one to forget.
const SAMPLE: usize = 8;

pub(super) struct Shard<V> {
    /// At least a third is always empty.
    slots: Vec<Option<(Key, V)>>,
    len: usize,
}

fn slots_for(entries: usize) -> usize {
    entries + entries / 2 + 1
}

impl<V> Shard<V> {
    pub(super) fn new() -> Shard<V> {
        Shard { slots: Vec::new(), len: 0 }
    }

    pub(super) fn of(entries: Vec<(Key, V)>) -> Shard<V> {
        let mut shard = Shard::new();
        shard.slots.resize_with(slots_for(entries.len()), || None);
        for (key, state) in entries {
            shard.insert(key, state);
        }
        shard
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = (Key, V)> {
        std::mem::replace(self, Shard::new()).slots.into_iter().flatten()
    }

    pub(super) fn states(&self) -> impl Iterator<Item = &V> {
        self.slots.iter().flatten().map(|(_, state)| state)
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// By the high bits, as the low ones chose the shard.
    #[inline]
    fn home(&self, key: Key) -> usize {
        ((u128::from(key.0.get()) * self.slots.len() as u128) >> 64) as usize
    }

    #[inline]
    fn next(&self, index: usize) -> usize {
        if index + 1 == self.slots.len() { 0 } else { index + 1 }
    }

    /// Where `key` is, or would go.
    #[inline]
    fn position(&self, key: Key) -> usize {
        let mut index = self.home(key);
        while matches!(self.slots.get(index), Some(Some((other, _))) if *other != key) {
            index = self.next(index);
        }
        index
    }

    #[inline(always)]
    pub(super) fn get(&mut self, key: Key) -> Option<&mut V> {
        let index = self.position(key);
        self.slots.get_mut(index)?.as_mut().map(|(_, state)| state)
    }

    /// Adds a key that is not there, after [`make_room`](Self::make_room).
    pub(super) fn insert(&mut self, key: Key, state: V) -> &mut V {
        let index = self.position(key);
        self.len += 1;
        &mut self.slots[index].insert((key, state)).1
    }

    /// Returns the worth of what it forgot. [`Worth::Pinned`] means that there is no room.
    pub(super) fn make_room(&mut self, capacity: usize, worth: impl Fn(&V) -> Worth) -> Worth {
        if self.len < capacity {
            if self.slots.len() < slots_for(self.len + 1) {
                self.rebuild(capacity, worth);
            }
            return Worth::Idle;
        }
        // Pinned keys can outlast a cut in capacity. Each newcomer then takes the place of two.
        if self.len > capacity {
            self.evict(&worth);
        }
        self.evict(&worth)
    }

    fn evict(&mut self, worth: impl Fn(&V) -> Worth) -> Worth {
        let first = fastrand::usize(..self.slots.len());
        let indices = (first..self.slots.len()).chain(0..first);
        let entries =
            indices.filter_map(|index| Some((worth(&self.slots[index].as_ref()?.1), index)));
        let (least, index) = entries.take(SAMPLE).min().unwrap_or((Worth::Pinned, 0));
        if least != Worth::Pinned {
            self.remove(index);
        }
        least
    }

    #[cold]
    fn rebuild(&mut self, capacity: usize, worth: impl Fn(&V) -> Worth) {
        let mut kept = std::mem::take(&mut self.slots);
        kept.retain(|slot| slot.as_ref().is_some_and(|(_, state)| worth(state) != Worth::Idle));
        self.slots.resize_with(slots_for((2 * kept.len()).max(16).min(capacity)), || None);
        self.len = 0;
        for (key, state) in kept.into_iter().flatten() {
            self.insert(key, state);
        }
    }

    /// Closes the gap, so that every later entry can still be reached from its home.
    fn remove(&mut self, mut gap: usize) {
        self.slots[gap] = None;
        self.len -= 1;
        let (size, mut index) = (self.slots.len(), self.next(gap));
        while let Some((key, _)) = &self.slots[index] {
            let distance =
                |from: usize| if index >= from { index - from } else { index + size - from };
            if distance(self.home(*key)) >= distance(gap) {
                self.slots.swap(gap, index);
                gap = index;
            }
            index = self.next(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use super::*;

    #[test]
    fn every_entry_stays_reachable_through_growth_and_eviction() {
        fastrand::seed(1);
        for capacity in [1, 2, 7, 100] {
            let mut shard = Shard::new();
            for _ in 0..5000 {
                // Few distinct high bits, so that runs are long and wrap around.
                let key =
                    Key(NonZeroU64::new(fastrand::u64(..) & 0xf000_0000_0000_ffff | 1).unwrap());
                if shard.get(key).is_none() {
                    shard.make_room(capacity, |&worth| Worth::Active(worth));
                    shard.insert(key, key.0.get());
                }
                let entries: Vec<_> = shard.slots.iter().flatten().copied().collect();
                assert!(entries.len() == shard.len() && entries.len() <= capacity);
                assert!(
                    entries.into_iter().all(|(key, value)| shard.get(key).copied() == Some(value))
                );
            }
        }
    }
}
