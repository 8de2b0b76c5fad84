//! Telling subscribers and the log about changes of health.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::sync::futures::Notified;
use tokio::sync::{Notify, broadcast};

use super::{Change, Resource, Status};
use crate::Pressure;
use crate::time::Tick;

/// How far a subscriber may fall behind before it misses changes.
const BACKLOG: usize = 256;

pub(super) struct Feed {
    /// The last sequence number, and the channel once anybody has subscribed.
    log: Mutex<(u64, Option<broadcast::Sender<Change>>)>,
    next_expiry: AtomicU64,
    /// How many servers are under elevated pressure, and in the upper half, under high.
    pressed: AtomicU64,
    stirred: Notify,
}

impl Default for Feed {
    fn default() -> Feed {
        Feed {
            log: Mutex::default(),
            next_expiry: Tick::NEVER.0.into(),
            pressed: 0.into(),
            stirred: Notify::new(),
        }
    }
}

impl Feed {
    pub(super) fn announce(
        &self,
        resource: &Resource,
        previous: Status,
        status: Status,
    ) -> Announcement {
        if previous == status {
            return Announcement::Unchanged(status);
        }
        let (sequence, subscribers) = &mut *self.log.lock();
        *sequence += 1;
        let (side, resource) = (resource.side(), resource.shared_name());
        let change =
            Change { sequence: *sequence, resource, side, previous: previous.health, status };
        if let Some(subscribers) = subscribers {
            let _ = subscribers.send(change.clone());
        }
        self.stir();
        Announcement::Changed(change)
    }

    pub(super) fn subscribe(&self) -> broadcast::Receiver<Change> {
        self.log.lock().1.get_or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe()
    }

    /// When the clock alone may next change any resource.
    pub(super) fn next_expiry(&self) -> Tick {
        Tick(self.next_expiry.load(SeqCst))
    }

    /// Whether that time has come. If so, it is unknown until each resource has been looked at.
    pub(super) fn take_expiry(&self) -> bool {
        let has_come = self.next_expiry() <= Tick::now();
        if has_come {
            self.next_expiry.store(Tick::NEVER.0, SeqCst);
        }
        has_come
    }

    pub(super) fn expect_change_at(&self, at: Tick) {
        if at.0 < self.next_expiry.fetch_min(at.0, SeqCst) {
            self.stir();
        }
    }

    pub(super) fn move_pressure(&self, from: Pressure, to: Pressure) {
        let weight = |pressure| [0, 1, 1u64 << 32][pressure as usize];
        self.pressed.fetch_add(weight(to).wrapping_sub(weight(from)), SeqCst);
        self.stir();
    }

    #[inline]
    pub(super) fn pressure(&self) -> Pressure {
        match self.pressed.load(SeqCst) {
            0 => Pressure::Normal,
            1..=0xffff_ffff => Pressure::Elevated,
            _ => Pressure::High,
        }
    }

    pub(super) fn stirred(&self) -> Notified<'_> {
        self.stirred.notified()
    }

    pub(super) fn stir(&self) {
        self.stirred.notify_waiters();
    }
}

/// The result of a report. It logs a change when dropped, so a layer that holds a lock can put
/// that off until the log's subscriber is free to look at the layer.
#[derive(Debug)]
pub enum Announcement {
    /// The resource's status is as it was.
    Unchanged(Status),
    /// The report changed it.
    Changed(Change),
}

impl Announcement {
    /// The resource's status after the report.
    pub fn status(&self) -> &Status {
        match self {
            Announcement::Unchanged(status) | Announcement::Changed(Change { status, .. }) => {
                status
            }
        }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let Announcement::Changed(Change { sequence, resource, side, previous, status }) = self
        else {
            return;
        };
        let (resource, side, reason) = (&**resource, side.name(), &*status.reason);
        let health = status.health.name();
        if status.health > *previous {
            tracing::warn!(target: "seawall", sequence, side, resource, health, reason = crate::redact(reason), "health changed");
        } else {
            tracing::info!(target: "seawall", sequence, side, resource, health, reason = crate::redact(reason), "health changed");
        }
    }
}
