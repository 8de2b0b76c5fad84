//! Following changes of health.

use std::pin::pin;
use std::sync::Arc;

use tokio::sync::broadcast::{self, error::TryRecvError};

use super::{Health, Registry, Side, Status};
use crate::time::Tick;

/// A resource's health or its reason changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Counts the registry's changes from 1. A gap means that the subscriber fell behind.
    pub sequence: u64,
    /// The resource's name.
    pub resource: Arc<str>,
    /// Whether it is a dependency or a server.
    pub side: Side,
    /// Its health before.
    pub previous: Health,
    /// Its health now, and why.
    pub status: Status,
}

/// A subscription to a registry's changes, in order, including those that time alone brings.
#[derive(Debug)]
pub struct Changes {
    registry: Registry,
    receiver: broadcast::Receiver<Change>,
}

impl Changes {
    pub(super) fn new(registry: &Registry) -> Changes {
        Changes { registry: registry.clone(), receiver: registry.feed().subscribe() }
    }

    /// The next change if one has happened already.
    pub fn try_next(&mut self) -> Option<Change> {
        if self.registry.feed().take_expiry() {
            // Looking at each resource announces what has expired, and notes its next expiry.
            self.registry.resources().iter().for_each(|resource| drop(resource.status()));
        }
        loop {
            match self.receiver.try_recv() {
                Err(TryRecvError::Lagged(_)) => {}
                received => return received.ok(),
            }
        }
    }

    /// Waits for the next change. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Change {
        self.until(Changes::try_next).await
    }

    /// Waits until `look` finds something. It looks now, and again whenever a resource's health,
    /// criticality or pressure may have changed.
    pub async fn watch<T>(&mut self, mut look: impl FnMut(&Registry) -> Option<T>) -> T {
        self.until(|changes| {
            while changes.try_next().is_some() {}
            look(&changes.registry)
        })
        .await
    }

    async fn until<T>(&mut self, mut look: impl FnMut(&mut Changes) -> Option<T>) -> T {
        let feed = self.registry.feed().clone();
        loop {
            let stirred = pin!(feed.stirred());
            if let Some(found) = look(self) {
                return found;
            }
            match feed.next_expiry() {
                Tick::NEVER => stirred.await,
                expiry => drop(tokio::time::timeout_at(expiry.instant(), stirred).await),
            }
        }
    }
}
