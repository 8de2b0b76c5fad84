//! How a layer or the user's own code reports on a resource.

use super::feed::Announcement;
use super::ledger::Claim;
use super::{Health, Resource, Status};
use crate::time::Tick;

/// One voice on a resource's health. The worst voice decides, and dropping it withdraws it.
#[derive(Debug)]
#[must_use = "a signal is withdrawn when it is dropped"]
pub struct Signal {
    resource: Resource,
    source: u64,
    withdraws: bool,
}

impl Resource {
    /// Adds a voice, which at first says that all is well.
    pub fn signal(&self) -> Signal {
        let mut source = 0;
        self.edit(|ledger| {
            ledger.next_source += 1;
            source = ledger.next_source;
        });
        Signal { resource: self.clone(), source, withdraws: true }
    }
}

impl Signal {
    /// Makes its last word stand after it is dropped. A signal in [`Shared`](crate::shared::Shared)
    /// state needs this, as that may be dropped while its thread ends and the clock is gone.
    pub fn lasting(mut self) -> Signal {
        self.withdraws = false;
        self
    }

    /// Says `status` until further notice.
    pub fn set(&self, status: Status) -> Announcement {
        self.set_until(status, Tick::NEVER, Health::Healthy, "")
    }

    /// Says `status` until the clock reaches `until`, and then `then`, for `reason`. Time alone
    /// can improve a resource but never take it down, so `then` is at worst degraded.
    pub fn set_until(
        &self,
        status: Status,
        until: Tick,
        then: Health,
        reason: &'static str,
    ) -> Announcement {
        let then = Status { health: then.min(Health::Degraded), reason: reason.into() };
        let announcement = self.resource.edit(|ledger| {
            if status.health == Health::Healthy {
                ledger.claims.remove(&self.source);
            } else {
                ledger.claims.insert(self.source, Claim { status, until, then });
            }
        });
        self.resource.touch();
        announcement
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        if self.withdraws {
            self.set(Status::healthy());
        }
    }
}
