//! The tables of a queue's file, and how one is made and opened.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::path::Path;

use redb::backends::FileBackend;
use redb::{Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition, TableError};
use seawall_core::BoxError;

use crate::store::Write;

const VERSION: u64 = 1;
const CACHE: usize = 16 << 20;

/// `format`, and the [`LAST`] position used.
pub(super) const META: TableDefinition<&str, u64> = TableDefinition::new("seawall_meta");
pub(super) const LAST: &str = "last";
/// By position: 1 or 0 for whether there is a key, the key in 8 little-endian bytes, the record.
pub(super) const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
/// By position: the note.
pub(super) const PARKED: TableDefinition<u64, &[u8]> = TableDefinition::new("parked");

pub(super) fn pack(write: &Write, row: &mut Vec<u8>) {
    row.clear();
    row.push(write.key.is_some().into());
    row.extend(write.key.unwrap_or(0).to_le_bytes());
    row.extend_from_slice(&write.record);
}

/// A row that is too short is given as a record, which the drain then parks as unreadable.
pub(super) fn unpack(row: &[u8]) -> (Option<u64>, &[u8]) {
    match row.split_first_chunk::<9>() {
        Some(([has_key, key @ ..], record)) => {
            ((*has_key != 0).then_some(u64::from_le_bytes(*key)), record)
        }
        None => (None, row),
    }
}

/// Makes the file unless it exists. It appears whole, so a crash cannot leave half of one.
pub(super) fn create(path: &Path) -> Result<(), BoxError> {
    if path.try_exists()? {
        return Ok(());
    }
    let draft = path.with_added_extension(format!("{:x}.new", fastrand::u64(..)));
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(&draft)?;
    let made = open(&draft).and_then(|database| {
        database.close()?;
        // Unlike a rename, a link never replaces a file that another process has just made.
        match fs::hard_link(&draft, path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Ok(fs::rename(&draft, path)?),
            _ => Ok(()),
        }
    });
    let _ = fs::remove_file(&draft);
    made?;
    if let Some(directory) = path.parent().filter(|_| cfg!(unix)) {
        File::open(directory)?.sync_all()?;
    }
    Ok(())
}

pub(super) fn open(path: &Path) -> Result<Database, BoxError> {
    let file = OpenOptions::new().read(true).write(true).open(path)?;
    let opened =
        Database::builder().set_cache_size(CACHE).create_with_backend(FileBackend::new(file));
    let database = opened.map_err(|error| -> BoxError {
        match error {
            DatabaseError::DatabaseAlreadyOpen => "another queue or process has it open".into(),
            DatabaseError::Storage(redb::StorageError::Io(error))
                if error.kind() == ErrorKind::InvalidData =>
            {
                FOREIGN.into()
            }
            error => error.into(),
        }
    })?;
    match version(&database)? {
        Some(VERSION) => {}
        Some(other) => {
            return Err(format!("its format is {other}, and this release reads {VERSION}").into());
        }
        None => {
            let transaction = database.begin_write()?;
            transaction.open_table(META)?.insert("format", VERSION)?;
            transaction.open_table(LOG)?;
            transaction.open_table(PARKED)?;
            transaction.commit()?;
        }
    }
    Ok(database)
}

const FOREIGN: &str = "it is not a write-behind queue";

/// `None` for a database with nothing in it.
fn version(database: &Database) -> Result<Option<u64>, BoxError> {
    let transaction = database.begin_read()?;
    match transaction.open_table(META) {
        Ok(meta) => Ok(Some(meta.get("format")?.ok_or(FOREIGN)?.value())),
        Err(TableError::Storage(error)) => Err(error.into()),
        Err(_) if transaction.list_tables()?.next().is_none() => Ok(None),
        Err(_) => Err(FOREIGN.into()),
    }
}
