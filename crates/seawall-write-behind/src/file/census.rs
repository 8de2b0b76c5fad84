//! What a file holds, kept in memory so that asking never waits for the disk.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, ReadableTableMetadata};
use seawall_core::BoxError;

use super::format::{LOG, PARKED, unpack};
use crate::Backlog;

const SLOTS: usize = 1 << 18;

pub(super) struct Census {
    pub(super) backlog: Mutex<Backlog>,
    /// How many stored writes have a key that falls in each. Keys share them, to bound the memory.
    slots: Box<[AtomicU32]>,
}

impl Census {
    pub(super) fn new() -> Census {
        Census { backlog: Mutex::default(), slots: (0..SLOTS).map(|_| 0.into()).collect() }
    }

    fn slot(&self, key: u64) -> &AtomicU32 {
        &self.slots[key as usize % SLOTS]
    }

    pub(super) fn holds(&self, key: u64) -> bool {
        self.slot(key).load(SeqCst) > 0
    }

    pub(super) fn add_key(&self, key: u64) {
        self.slot(key).fetch_add(1, SeqCst);
    }

    pub(super) fn remove_key(&self, key: u64) {
        self.slot(key).fetch_sub(1, SeqCst);
    }

    /// Counts it all again. No slot is too low on the way.
    pub(super) fn recount(&self, database: &Database) -> Result<(), BoxError> {
        let (transaction, mut slots) = (database.begin_read()?, vec![0; SLOTS]);
        let parked = transaction.open_table(PARKED)?.len()?;
        let mut backlog = Backlog { parked, ..Backlog::default() };
        for row in transaction.open_table(LOG)?.iter()? {
            let (_, row) = row?;
            let (key, record) = unpack(row.value());
            backlog.writes += 1;
            backlog.bytes += record.len() as u64;
            key.into_iter().for_each(|key| slots[key as usize % SLOTS] += 1);
        }
        self.slots.iter().zip(slots).for_each(|(slot, count)| slot.store(count, SeqCst));
        *self.backlog.lock() = backlog;
        Ok(())
    }
}
