//! Each path's edition. It is in the path's keys, so a new one outdates the answers and the calls
//! in flight for all its queries and variants.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use seawall_core::key_map::{Key, KeyMap, Worth};
use seawall_core::meter::Meter;
use seawall_core::normal_path;

#[derive(Debug)]
pub(super) struct Editions {
    paths: KeyMap<Edition>,
    /// No number is given twice, so a path that is forgotten is outdated too.
    next: AtomicU64,
}

struct Edition {
    number: u64,
    /// The next number when it was last read. That orders reads well enough, and needs no clock.
    read_at: u64,
}

fn worth(edition: &Edition) -> Worth {
    Worth::Active(edition.read_at)
}

/// With room to spare, as a table forgets keys a little before it is full.
fn capacity_for(paths: u32) -> usize {
    (paths as usize).saturating_mul(2)
}

impl Editions {
    pub(super) fn new(paths: u32, meter: Meter) -> Editions {
        Editions { paths: KeyMap::new(capacity_for(paths), meter), next: AtomicU64::new(1) }
    }

    pub(super) fn resize(&self, paths: u32) {
        self.paths.set_capacity(capacity_for(paths), worth);
    }

    pub(super) fn key(&self, path: &str) -> Key {
        self.paths.key(normal_path(path).as_bytes())
    }

    pub(super) fn of(&self, path: &str) -> u64 {
        let create = || Edition { number: self.next.fetch_add(1, Relaxed), read_at: 0 };
        self.paths.with(&mut Some(self.key(path)), create, worth, |edition| {
            edition.read_at = self.next.load(Relaxed);
            edition.number
        })
    }

    pub(super) fn outdate(&self, path: Key) {
        self.paths.existing(Some(path), |edition| edition.number = self.next.fetch_add(1, Relaxed));
    }
}
