//! What deliveries have come to, until the store has been told.

use std::time::Duration;

use seawall_core::BoxError;
use seawall_core::time::Tick;

use crate::{Position, Store};

/// Each flush is a sync that appends have to wait for, so results gather for this long.
const LINGER: Duration = Duration::from_millis(20);
const BATCH: usize = 2048;

#[derive(Default)]
pub(super) struct Results {
    /// In the order of application, so no write of a key is removed before an earlier one.
    pub(super) applied: Vec<(Position, Option<u64>)>,
    pub(super) parked: Vec<(Position, Vec<u8>)>,
    /// When the oldest came.
    since: Tick,
}

impl Results {
    fn len(&self) -> usize {
        self.applied.len() + self.parked.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether deliveries must wait for the store to catch up.
    pub(super) fn is_full(&self) -> bool {
        self.len() >= 2 * BATCH
    }

    /// Call this before adding one.
    pub(super) fn at(&mut self, now: Tick) -> &mut Results {
        if self.is_empty() {
            self.since = now;
        }
        self
    }

    pub(super) fn due(&self, is_urgent: bool) -> Tick {
        match self.len() {
            0 => Tick::NEVER,
            count if is_urgent || count >= BATCH => Tick::ZERO,
            _ => self.since + LINGER,
        }
    }

    /// Puts back the results of a flush that failed.
    pub(super) fn restore(&mut self, earlier: Results) {
        let later = std::mem::replace(self, earlier);
        self.applied.extend(later.applied);
        self.parked.extend(later.parked);
    }

    pub(super) async fn flush(&mut self, store: &dyn Store) -> Result<(), BoxError> {
        if !self.applied.is_empty() {
            store.settle(self.applied.clone()).await?;
            self.applied.clear();
        }
        if !self.parked.is_empty() {
            store.park(self.parked.clone()).await?;
        }
        Ok(())
    }
}
