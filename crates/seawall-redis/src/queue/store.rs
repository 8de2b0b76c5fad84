//! The [`Store`] calls, each as one run of `log.lua`.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use redis::{FromRedisValue, Script, ScriptInvocation};
use seawall_core::live::Live;
use seawall_core::time::Tick;
use seawall_core::{BoxError, SettingError, shareable};
use seawall_write_behind::store::{Entry, Lease, Limit, StoreFuture, Write};
use seawall_write_behind::{Backlog, Position, Store};

use super::{StreamSettings, persistence};
use crate::RedisSettings;
use crate::connection::{Connection, Target};

/// The version of the keys' names and contents.
const FORMAT: &str = "v1";

/// The last part of each key's name, in the script's order.
const PARTS: [&str; 5] = ["log", "pending", "notes", "parked", "state"];

/// A stream ID, an order key, a record and a note.
type Row = (String, Option<u64>, Vec<u8>, Option<Vec<u8>>);

/// A write-behind queue's log on a Redis stream, from [`RedisSettings::queue`].
pub struct StreamStore {
    connection: Connection,
    settings: Live<StreamSettings>,
    /// The latest end that any lease has been asked for.
    promised: AtomicU64,
    keys: [String; 5],
    /// What this value is known by while it holds the lease.
    drainer: String,
    /// Refused whole while Redis is out of memory.
    appending: Script,
    /// Allowed then, because draining is what frees the memory.
    draining: Script,
    reading: Script,
}

fn script(flags: &str) -> Script {
    Script::new(&format!("#!lua flags={flags}\n{}", include_str!("log.lua")))
}

fn id(Position(position): Position) -> String {
    format!("{}-{}", position >> 64, position as u64)
}

fn entry((id, key, record, parked): Row) -> Result<Entry, BoxError> {
    let (millis, sequence) = id.split_once('-').ok_or("Redis gave a malformed stream ID")?;
    let position = Position(millis.parse::<u128>()? << 64 | sequence.parse::<u128>()?);
    Ok(Entry { position, write: Write { key, record }, parked })
}

shareable!(StreamSettings);

impl StreamStore {
    /// Changes the settings of an open store, which
    /// [`WriteBehind::store`](seawall_write_behind::WriteBehind::store) gives. A lease that is held
    /// runs its full length. `trust_persistence` only matters when a store is opened.
    pub fn update(&self, settings: StreamSettings) -> Result<(), SettingError> {
        settings.validate()?;
        if settings != self.settings() {
            self.settings.replace(|_| {
                self.connection.set_patience(settings.timeout / 2);
                settings
            });
        }
        Ok(())
    }

    /// The settings in force.
    pub fn settings(&self) -> StreamSettings {
        StreamSettings::clone(&self.settings.load())
    }

    pub(super) async fn open(
        redis: &RedisSettings,
        name: &str,
        settings: StreamSettings,
    ) -> Result<StreamStore, BoxError> {
        let store = StreamStore::new(redis, name, settings)?;
        // Shows that Redis is there and runs the script, whether or not it is trusted.
        store.backlog().await.map_err(|error| {
            format!("queue `{name}` needs to reach Redis 7.0 or later: {error}")
        })?;
        if !store.settings().trust_persistence {
            store.in_time(persistence::check(&store.connection)).await??;
        }
        Ok(store)
    }

    fn new(
        redis: &RedisSettings,
        name: &str,
        settings: StreamSettings,
    ) -> Result<StreamStore, SettingError> {
        // Seeded by the operating system, so it differs between identical containers.
        let random = RandomState::new();
        Ok(StreamStore {
            connection: Connection::new(Target::new(redis)?, settings.timeout / 2),
            settings: Live::new(settings),
            promised: AtomicU64::new(0),
            keys: PARTS.map(|part| format!("{}:{FORMAT}:queue:{{{name}}}:{part}", redis.prefix)),
            drainer: format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1)),
            appending: script(""),
            draining: script("allow-oom"),
            reading: script("no-writes"),
        })
    }

    async fn in_time<F: Future>(&self, work: F) -> Result<F::Output, BoxError> {
        let timeout = self.settings().timeout;
        let late = |_| format!("Redis did not answer in {timeout:?}").into();
        tokio::time::timeout(timeout, work).await.map_err(late)
    }

    /// Runs `operation` with the arguments that `fill` adds.
    fn run<'a, T: FromRedisValue + Send>(
        &'a self,
        script: &'a Script,
        operation: &str,
        fill: impl for<'c> FnOnce(&'c mut ScriptInvocation<'a>) -> &'c mut ScriptInvocation<'a>,
    ) -> StoreFuture<'a, T> {
        let mut call = script.key(&self.keys);
        fill(call.arg(operation));
        Box::pin(async move { Ok(self.in_time(self.connection.run(&call)).await??) })
    }

    fn list(&self, operation: &str, after: Position, limit: Limit) -> StoreFuture<'_, Vec<Entry>> {
        let rows = self.run::<Vec<Row>>(&self.reading, operation, |call| {
            call.arg(id(after)).arg(limit.writes).arg(limit.bytes)
        });
        Box::pin(async { rows.await?.into_iter().map(entry).collect() })
    }
}

impl Store for StreamStore {
    fn append(&self, writes: Vec<Write>, limit: Limit) -> StoreFuture<'_, usize> {
        self.run(&self.appending, "append", |call| {
            writes.iter().fold(call.arg(limit.writes).arg(limit.bytes), |call, write| {
                let key = write.key.map_or(String::new(), |key| key.to_string());
                call.arg(key).arg(&write.record)
            })
        })
    }

    fn read(&self, after: Position, limit: Limit) -> StoreFuture<'_, Vec<Entry>> {
        self.list("read", after, limit)
    }

    fn settle(&self, done: Vec<(Position, Option<u64>)>) -> StoreFuture<'_, ()> {
        self.run(&self.draining, "settle", |call| {
            done.into_iter().fold(call, |call, (position, _)| call.arg(id(position)))
        })
    }

    fn park(&self, notes: Vec<(Position, Vec<u8>)>) -> StoreFuture<'_, ()> {
        self.run(&self.draining, "park", |call| {
            notes.into_iter().fold(call, |call, (position, note)| call.arg(id(position)).arg(note))
        })
    }

    fn parked(&self, after: Position, limit: Limit) -> StoreFuture<'_, Vec<Entry>> {
        self.list("parked", after, limit)
    }

    fn unpark(&self, positions: Vec<Position>) -> StoreFuture<'_, usize> {
        self.run(&self.draining, "unpark", |call| {
            positions.into_iter().fold(call, |call, position| call.arg(id(position)))
        })
    }

    fn discard(&self, position: Position) -> StoreFuture<'_, bool> {
        self.run(&self.draining, "discard", |call| call.arg(id(position)))
    }

    fn holds(&self, key: u64) -> StoreFuture<'_, bool> {
        self.run(&self.reading, "holds", |call| call.arg(key))
    }

    fn backlog(&self) -> StoreFuture<'_, Backlog> {
        let counts = self.run(&self.reading, "backlog", |call| call);
        Box::pin(async {
            let (writes, bytes, parked) = counts.await?;
            Ok(Backlog { writes, bytes, parked })
        })
    }

    fn claim(&self) -> StoreFuture<'_, Option<Lease>> {
        // Deliveries go by a lease until its end, so a shorter setting must not bring that forward.
        let (now, wanted) = (Tick::now(), self.settings().lease);
        let promised = Tick(self.promised.fetch_max((now + wanted).0, Relaxed));
        let lease = wanted.max(promised.since(now));
        let epoch = self.run::<Option<u64>>(&self.draining, "claim", |call| {
            // One more, because the script rounds its clock down and must not end the lease early.
            call.arg(&self.drainer).arg(lease.as_nanos().div_ceil(1_000_000) + 1)
        });
        Box::pin(async move { Ok(epoch.await?.map(|epoch| Lease { lasts: Some(lease), epoch })) })
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.settings().poll_interval)
    }

    fn close(&self) -> StoreFuture<'_, ()> {
        self.run(&self.draining, "release", |call| call.arg(&self.drainer))
    }
}

impl fmt::Debug for StreamStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamStore").field("stream", &self.keys[0]).finish_non_exhaustive()
    }
}
