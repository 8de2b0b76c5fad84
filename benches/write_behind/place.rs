//! The two stores, each made afresh for a measurement.

use seawall::Registry;
use seawall::redis::{RedisSettings, StreamSettings};
use seawall::write_behind::{FileStore, WriteBehind, WriteBehindSettings};
use seawall_testkit::{RedisServer, secs};
use tempfile::TempDir;

pub(crate) enum Place {
    File(TempDir),
    Redis(RedisServer),
}

impl Place {
    pub(crate) fn file() -> Place {
        Place::File(TempDir::new().unwrap())
    }

    pub(crate) fn redis() -> Place {
        Place::Redis(RedisServer::start(RedisServer::DURABLE))
    }

    /// What [`open`] takes, in this process or another.
    pub(crate) fn address(&self) -> String {
        match self {
            Place::File(folder) => folder.path().join("queue").display().to_string(),
            Place::Redis(server) => server.url(),
        }
    }

    /// The bytes that it takes on the disk, or of Redis's memory.
    pub(crate) fn size(&self) -> u64 {
        match self {
            Place::File(_) => std::fs::metadata(self.address()).unwrap().len(),
            Place::Redis(server) => {
                server.run::<redis::InfoDict>("INFO memory").get("used_memory").unwrap()
            }
        }
    }
}

/// A queue with the default settings, except that it queues every write.
pub(crate) async fn open(address: &str) -> WriteBehind {
    let (registry, settings) = (Registry::new(), WriteBehindSettings::default().always(true));
    let queue = if address.starts_with("redis://") {
        // A stall should lower a figure, and not end the run.
        let stream = StreamSettings::default().timeout(secs(60));
        let store = RedisSettings::at(address).queue("bench", stream).await.unwrap();
        WriteBehind::open(&registry, "bench", settings, store).await
    } else {
        WriteBehind::open(&registry, "bench", settings, FileStore::open(address).unwrap()).await
    };
    queue.unwrap()
}
