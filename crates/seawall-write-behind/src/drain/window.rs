//! The stretch of the log that is in memory, and which of its writes may go next.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use seawall_core::time::Tick;

use crate::Position;
use crate::store::{Entry, Limit, Write};

/// One read of the store. The window holds less than four of them.
pub(super) const PAGE: Limit = Limit { writes: 1024, bytes: 4 << 20 };

pub(super) struct Item {
    pub(super) position: Position,
    pub(super) write: Write,
    /// The failures that count towards parking it.
    pub(super) attempts: u32,
    /// Those, and the postponements.
    pub(super) setbacks: u32,
    /// How many writes had succeeded when it first failed.
    pub(super) successes_before: Option<u64>,
}

#[derive(Default)]
pub(super) struct Window {
    /// The last position that was read.
    pub(super) cursor: Position,
    fresh: VecDeque<Item>,
    retries: BTreeMap<(Tick, Position), Item>,
    /// For each key that has a write under way, the writes behind that one.
    lanes: HashMap<u64, VecDeque<Item>>,
    /// The keys of parked writes. Their later writes stay in the store, and take no room here.
    blocked: HashSet<u64>,
    writes: u64,
    bytes: u64,
}

impl Window {
    pub(super) fn has_room(&self) -> bool {
        self.writes < 3 * PAGE.writes && self.bytes < 3 * PAGE.bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.writes == 0
    }

    /// Takes in the log's next entry. Returns whether it is held behind a parked write.
    pub(super) fn add(&mut self, Entry { position, write, parked }: Entry) -> bool {
        self.cursor = position;
        if parked.is_some() {
            self.blocked.extend(write.key);
            return false;
        }
        if write.key.is_some_and(|key| self.blocked.contains(&key)) {
            return true;
        }
        self.writes += 1;
        self.bytes += write.record.len() as u64;
        let item = Item { position, write, attempts: 0, setbacks: 0, successes_before: None };
        match item.write.key.map(|key| self.lanes.entry(key)) {
            Some(Slot::Occupied(mut lane)) => lane.get_mut().push_back(item),
            Some(Slot::Vacant(lane)) => {
                lane.insert(VecDeque::new());
                self.fresh.push_back(item);
            }
            None => self.fresh.push_back(item),
        }
        false
    }

    /// When a write can next go.
    pub(super) fn next_due(&self) -> Tick {
        let retry = self.retries.first_key_value().map_or(Tick::NEVER, |(when, _)| when.0);
        if self.fresh.is_empty() { retry } else { Tick::ZERO }
    }

    /// The next write to go. While deliveries fail, an untried one is the better probe: it tells
    /// an outage from a bad write, and spreads the attempts that an outage uses up.
    pub(super) fn take(&mut self, now: Tick, is_failing: bool) -> Option<Item> {
        match self.retries.first_entry() {
            Some(retry) if retry.key().0 <= now && (!is_failing || self.fresh.is_empty()) => {
                Some(retry.remove())
            }
            _ => self.fresh.pop_front(),
        }
    }

    pub(super) fn retry(&mut self, item: Item, at: Tick) {
        self.retries.insert((at, item.position), item);
    }

    pub(super) fn applied(&mut self, item: &Item) {
        self.forget(item);
        let Some(key) = item.write.key else { return };
        match self.lanes.get_mut(&key).and_then(VecDeque::pop_front) {
            Some(next) => self.fresh.push_back(next),
            None => drop(self.lanes.remove(&key)),
        }
    }

    /// Returns how many writes are now held behind it.
    pub(super) fn parked(&mut self, item: &Item) -> u64 {
        self.forget(item);
        let Some(key) = item.write.key else { return 0 };
        self.blocked.insert(key);
        let behind = self.lanes.remove(&key).unwrap_or_default();
        behind.iter().for_each(|item| self.forget(item));
        behind.len() as u64
    }

    fn forget(&mut self, item: &Item) {
        self.writes -= 1;
        self.bytes -= item.write.record.len() as u64;
    }
}
