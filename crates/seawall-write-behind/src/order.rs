//! Keeps the direct and the queued writes of one key apart, while they are in this process's hands.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Order {
    shards: [Mutex<HashMap<u64, Busy>>; 16],
    direct_ended: Notify,
}

#[derive(Default)]
struct Busy {
    direct: u32,
    /// Being appended or delivered.
    queued: u32,
}

/// One write's mark on its key.
pub(crate) struct Mark {
    order: Arc<Order>,
    key: u64,
    is_direct: bool,
}

impl Order {
    fn shard(&self, key: u64) -> MutexGuard<'_, HashMap<u64, Busy>> {
        self.shards[key as usize % self.shards.len()].lock()
    }

    /// Marks a direct write, unless a queued one is under way.
    pub(crate) fn direct(self: &Arc<Self>, key: u64) -> Option<Mark> {
        let mut shard = self.shard(key);
        let busy = shard.entry(key).or_default();
        (busy.queued == 0).then(|| {
            busy.direct += 1;
            Mark { order: self.clone(), key, is_direct: true }
        })
    }

    /// Marks a queued write. No new direct write starts while the mark lives.
    pub(crate) fn queued(self: &Arc<Self>, key: u64) -> Mark {
        self.shard(key).entry(key).or_default().queued += 1;
        Mark { order: self.clone(), key, is_direct: false }
    }

    /// Marks a delivery, and waits for the direct writes that began before it.
    pub(crate) async fn turn(self: &Arc<Self>, key: u64) -> Mark {
        let mark = self.queued(key);
        loop {
            let ended = self.direct_ended.notified();
            if self.shard(key)[&key].direct == 0 {
                return mark;
            }
            ended.await;
        }
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        let mut shard = self.order.shard(self.key);
        let Entry::Occupied(mut entry) = shard.entry(self.key) else { return };
        let busy = entry.get_mut();
        *if self.is_direct { &mut busy.direct } else { &mut busy.queued } -= 1;
        if busy.direct + busy.queued == 0 {
            entry.remove();
        } else if self.is_direct && busy.direct == 0 {
            drop(shard);
            self.order.direct_ended.notify_waiters();
        }
    }
}
