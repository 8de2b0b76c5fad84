//! How a table's capacity is spread over its shards, and changed.

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

use super::shard::Shard;
use super::{Key, KeyMap, Worth};
use crate::meter::Event;

const MOST_SHARDS: usize = 256;
/// Small shards fill unevenly, and would forget keys long before the table is full.
const SMALLEST_SHARD: usize = 1024;
/// So that an idle table is small, whatever its capacity.
const USUAL_SHARDS: usize = 64;

/// How many shards a table has that starts with `capacity`.
pub(super) fn most_shards(capacity: usize) -> usize {
    if capacity > 4_000_000 { MOST_SHARDS } else { USUAL_SHARDS }
}

/// How many of those it uses.
pub(super) fn shards_for(capacity: usize, most: usize) -> usize {
    1 << (capacity / SMALLEST_SHARD).clamp(1, most).ilog2()
}

impl<V> KeyMap<V> {
    /// Changes how many keys it holds. If there are too many, those of least `worth` go, but none
    /// that is pinned. That, or a capacity that needs another number of locks, takes time in
    /// proportion to the keys.
    pub fn set_capacity(&self, capacity: usize, worth: impl Fn(&V) -> Worth) {
        if self.capacity.load(Relaxed) == capacity {
            return;
        }
        let mut shards: Vec<_> = self.shards().iter().map(|shard| shard.0.lock()).collect();
        let mask = shards_for(capacity, shards.len()) - 1;
        self.capacity.store(capacity, Relaxed);
        let is_resharded = self.mask.swap(mask, Relaxed) != mask;
        let room = self.shard_capacity();
        let mut moved: Vec<_> = shards.iter().map(|_| Vec::new()).collect();
        for shard in shards.iter_mut().filter(|shard| is_resharded || shard.len() > room) {
            shard.drain().for_each(|entry| moved[entry.0.shard(mask)].push(entry));
        }
        for (shard, mut entries) in shards.iter_mut().zip(moved).filter(|it| !it.1.is_empty()) {
            if entries.len() > room {
                entries.select_nth_unstable_by_key(room, |(_, state)| Reverse(worth(state)));
                let is_lost = |(_, state): &mut (Key, V)| worth(state) != Worth::Pinned;
                let lost = entries.extract_if(room.., is_lost);
                lost.filter(|(_, state)| worth(state) != Worth::Idle)
                    .for_each(|_| self.meter.count(Event::KeyEvicted));
            }
            **shard = Shard::of(entries);
        }
    }

    /// Exact while any shard is locked.
    pub(super) fn shard_capacity(&self) -> usize {
        (self.capacity.load(Relaxed) >> self.mask.load(Relaxed).trailing_ones()).max(1)
    }
}
