//! The transactions on an open file. They block, and run one at a time.

use redb::{Database, ReadableDatabase, ReadableTable, ReadableTableMetadata};
use seawall_core::BoxError;

use super::census::Census;
use super::format::{LAST, LOG, META, PARKED, pack, unpack};
use crate::Position;
use crate::store::{Entry, Limit, Write};

pub(super) struct Log<'a> {
    pub(super) database: &'a Database,
    pub(super) census: &'a Census,
}

/// A position that no file can have becomes one that is never used.
fn row_of(position: Position) -> u64 {
    position.0.try_into().unwrap_or(u64::MAX)
}

impl Log<'_> {
    pub(super) fn append(&self, writes: &[Write], limit: Limit) -> Result<usize, BoxError> {
        let (mut backlog, mut count) = (*self.census.backlog.lock(), 0);
        for write in writes {
            let bytes = backlog.bytes + write.record.len() as u64;
            if backlog.writes >= limit.writes || bytes > limit.bytes {
                break;
            }
            (backlog.writes, backlog.bytes, count) = (backlog.writes + 1, bytes, count + 1);
        }
        if count == 0 {
            return Ok(0);
        }
        let transaction = self.database.begin_write()?;
        {
            let (mut meta, mut log) = (transaction.open_table(META)?, transaction.open_table(LOG)?);
            let (mut last, mut row) = (meta.get(LAST)?.map_or(0, |it| it.value()), Vec::new());
            for write in &writes[..count] {
                last += 1;
                pack(write, &mut row);
                log.insert(last, &*row)?;
                // Before the commit, which may take effect even if it fails.
                write.key.into_iter().for_each(|key| self.census.add_key(key));
            }
            meta.insert(LAST, last)?;
        }
        transaction.commit()?;
        *self.census.backlog.lock() = backlog;
        Ok(count)
    }

    pub(super) fn read(
        &self,
        after: Position,
        limit: Limit,
        only_parked: bool,
    ) -> Result<Vec<Entry>, BoxError> {
        let transaction = self.database.begin_read()?;
        let (log, parked) = (transaction.open_table(LOG)?, transaction.open_table(PARKED)?);
        let (mut entries, mut bytes) = (Vec::new(), 0);
        let listed = if only_parked { &parked } else { &log };
        for listed in listed.range(row_of(after).saturating_add(1)..)? {
            let (position, listed) = listed?;
            let position = position.value();
            let (row, note) = if only_parked {
                (log.get(position)?.ok_or("a parked write is not in the log")?, Some(listed))
            } else {
                (listed, parked.get(position)?)
            };
            let (key, record) = unpack(row.value());
            bytes += record.len() as u64;
            if !entries.is_empty() && (entries.len() as u64 >= limit.writes || bytes > limit.bytes)
            {
                break;
            }
            entries.push(Entry {
                position: Position(position.into()),
                write: Write { key, record: record.into() },
                parked: note.map(|note| note.value().into()),
            });
        }
        Ok(entries)
    }

    /// Returns how many were removed.
    pub(super) fn remove(
        &self,
        positions: impl Iterator<Item = Position>,
        only_parked: bool,
    ) -> Result<u64, BoxError> {
        let (before, mut keys) = (*self.census.backlog.lock(), Vec::new());
        let (transaction, mut backlog) = (self.database.begin_write()?, before);
        {
            let mut log = transaction.open_table(LOG)?;
            let mut parked = transaction.open_table(PARKED)?;
            for position in positions.map(row_of) {
                let was_parked = backlog.parked > 0 && parked.remove(position)?.is_some();
                backlog.parked -= u64::from(was_parked);
                if (was_parked || !only_parked)
                    && let Some(row) = log.remove(position)?
                {
                    let (key, record) = unpack(row.value());
                    keys.extend(key);
                    backlog.writes -= 1;
                    backlog.bytes -= record.len() as u64;
                }
            }
        }
        transaction.commit()?;
        // Only now: a crash would bring the writes back, after a direct one had overtaken them.
        keys.into_iter().for_each(|key| self.census.remove_key(key));
        *self.census.backlog.lock() = backlog;
        Ok(before.writes - backlog.writes)
    }

    /// Sets or removes notes, and returns how many were there before.
    pub(super) fn mark(
        &self,
        notes: impl Iterator<Item = (Position, Option<Vec<u8>>)>,
    ) -> Result<usize, BoxError> {
        let (transaction, mut count) = (self.database.begin_write()?, 0);
        let total = {
            let (log, mut parked) = (transaction.open_table(LOG)?, transaction.open_table(PARKED)?);
            for (position, note) in notes {
                let position = row_of(position);
                let earlier = match note {
                    Some(_) if log.get(position)?.is_none() => None,
                    Some(note) => parked.insert(position, &*note)?,
                    None => parked.remove(position)?,
                };
                count += usize::from(earlier.is_some());
            }
            parked.len()?
        };
        transaction.commit()?;
        self.census.backlog.lock().parked = total;
        Ok(count)
    }
}
