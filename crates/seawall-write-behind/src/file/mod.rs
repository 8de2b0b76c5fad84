//! The embedded store: one redb file.

mod census;
mod format;
mod log;

use std::fmt;
use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use redb::Database;
use seawall_core::BoxError;
use seawall_core::time::Tick;

use census::Census;
use log::Log;

use crate::store::{Entry, Lease, Limit, StoreFuture, Write};
use crate::{Backlog, Position, Store};

/// How long appends are refused after one fails. Each failure costs a reopening, and on a full
/// disk the drain needs the file open to make room.
const REST: Duration = Duration::from_secs(1);
const CLOSED: &str = "the queue is closed";

/// A [`Store`] in one file, for one process at a time. Every change is synced to the disk.
pub struct FileStore(Arc<Inner>);

struct Inner {
    path: PathBuf,
    /// `None` after an error, as redb does nothing more until it is opened again.
    database: Mutex<Option<Database>>,
    census: Census,
    epoch: AtomicU64,
    rests_until: Mutex<Tick>,
    is_closed: AtomicBool,
}

impl FileStore {
    /// Opens the file, or makes one that only its owner can read. Its directory must exist.
    ///
    /// This blocks while it reads through the backlog.
    pub fn open(path: impl AsRef<Path>) -> Result<FileStore, BoxError> {
        let open = || -> Result<FileStore, BoxError> {
            let inner = Inner {
                path: std::path::absolute(&path)?,
                database: Mutex::new(None),
                census: Census::new(),
                epoch: 0.into(),
                rests_until: Mutex::default(),
                is_closed: false.into(),
            };
            format::create(&inner.path)?;
            inner.with_log(|_| Ok(()))?;
            Ok(FileStore(Arc::new(inner)))
        };
        open().map_err(|error| format!("cannot open {}: {error}", path.as_ref().display()).into())
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Log<'_>) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<T, BoxError> {
        let inner = self.0.clone();
        tokio::task::spawn_blocking(move || inner.with_log(work)).await?
    }

    /// Runs `work`, and changes the epoch unless it is sure to have changed nothing.
    async fn revise(
        &self,
        work: impl FnOnce(Log<'_>) -> Result<usize, BoxError> + Send + 'static,
    ) -> Result<usize, BoxError> {
        let inner = self.0.clone();
        self.run(move |log| {
            let count = work(log);
            inner.epoch.fetch_add(u64::from(!matches!(count, Ok(0))), SeqCst);
            count
        })
        .await
    }

    fn known<T: Send + 'static>(&self, value: T) -> StoreFuture<'_, T> {
        Box::pin(ready(if self.0.is_closed.load(SeqCst) { Err(CLOSED.into()) } else { Ok(value) }))
    }
}

impl Inner {
    fn with_log<T>(
        &self,
        work: impl FnOnce(Log<'_>) -> Result<T, BoxError>,
    ) -> Result<T, BoxError> {
        let mut slot = self.database.lock();
        let database = match slot.take() {
            Some(database) => database,
            None if self.is_closed.load(SeqCst) => return Err(CLOSED.into()),
            None => {
                let database = format::open(&self.path)?;
                self.census.recount(&database)?;
                database
            }
        };
        let output = work(Log { database: &database, census: &self.census })?;
        *slot = Some(database);
        Ok(output)
    }
}

impl Store for FileStore {
    fn append(&self, writes: Vec<Write>, limit: Limit) -> StoreFuture<'_, usize> {
        Box::pin(async move {
            if Tick::now() < *self.0.rests_until.lock() {
                return Ok(0);
            }
            let result = self.run(move |log| log.append(&writes, limit)).await;
            if result.is_err() {
                // Reopening reads the whole backlog, and must leave the drain most of the time.
                let began = Tick::now();
                let _ = self.run(|_| Ok(())).await;
                *self.0.rests_until.lock() = Tick::now() + REST.max(Tick::now().since(began) * 4);
            }
            result
        })
    }

    fn read(&self, after: Position, limit: Limit) -> StoreFuture<'_, Vec<Entry>> {
        Box::pin(self.run(move |log| log.read(after, limit, false)))
    }

    fn settle(&self, done: Vec<(Position, Option<u64>)>) -> StoreFuture<'_, ()> {
        Box::pin(self.run(|log| log.remove(done.into_iter().map(|it| it.0), false).map(drop)))
    }

    fn park(&self, notes: Vec<(Position, Vec<u8>)>) -> StoreFuture<'_, ()> {
        let notes = notes.into_iter().map(|(position, note)| (position, Some(note)));
        Box::pin(self.run(|log| log.mark(notes).map(drop)))
    }

    fn parked(&self, after: Position, limit: Limit) -> StoreFuture<'_, Vec<Entry>> {
        Box::pin(self.run(move |log| log.read(after, limit, true)))
    }

    fn unpark(&self, positions: Vec<Position>) -> StoreFuture<'_, usize> {
        Box::pin(self.revise(|log| log.mark(positions.into_iter().map(|it| (it, None)))))
    }

    fn discard(&self, position: Position) -> StoreFuture<'_, bool> {
        let remove = move |log: Log<'_>| Ok(log.remove([position].into_iter(), true)? as usize);
        Box::pin(async move { Ok(self.revise(remove).await? > 0) })
    }

    fn holds(&self, key: u64) -> StoreFuture<'_, bool> {
        self.known(self.0.census.holds(key))
    }

    fn backlog(&self) -> StoreFuture<'_, Backlog> {
        self.known(*self.0.census.backlog.lock())
    }

    fn claim(&self) -> StoreFuture<'_, Option<Lease>> {
        self.known(Some(Lease { lasts: None, epoch: self.0.epoch.load(SeqCst) }))
    }

    fn close(&self) -> StoreFuture<'_, ()> {
        let inner = self.0.clone();
        inner.is_closed.store(true, SeqCst);
        let close = move || inner.database.lock().take().map_or(Ok(()), Database::close);
        Box::pin(async { Ok(tokio::task::spawn_blocking(close).await??) })
    }
}

impl fmt::Debug for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FileStore").field(&self.0.path).finish()
    }
}
