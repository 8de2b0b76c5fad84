//! The rules in force, those before them, and how their source is doing.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use seawall_core::{Signal, Status};
use seawall_stack::{Format, Seawall};
use tokio::sync::watch;

use crate::Origin;
use crate::source::digest;

const MOST_REVISIONS: usize = 50;
const MOST_HISTORY_BYTES: usize = 32 << 20;

/// A rules document that has been in force.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// The document, with any secrets in it.
    pub text: Arc<str>,
    /// Its language.
    pub format: Format,
    /// An opaque name for the text, which is the same in every instance.
    pub version: String,
    /// When this instance applied it.
    pub at: SystemTime,
}

impl Revision {
    pub(crate) fn new(text: &str, format: Format) -> Revision {
        let version = digest(text.as_bytes());
        Revision { text: text.into(), format, version, at: SystemTime::now() }
    }
}

impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Revision");
        shown.field("version", &self.version).field("at", &self.at).finish_non_exhaustive()
    }
}

/// How a source is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceStatus {
    /// Such as "file" or "redis".
    pub kind: &'static str,
    /// Its address and key, without secrets.
    pub place: String,
    /// Whether what is saved outlasts this process.
    pub lasts: bool,
    /// Whether the last read was answered.
    pub connected: bool,
    /// What is wrong, for as long as it is.
    pub error: Option<String>,
}

impl SourceStatus {
    pub(crate) fn well(origin: &Origin) -> SourceStatus {
        let Origin { kind, lasts, .. } = *origin;
        SourceStatus { kind, place: origin.place.clone(), lasts, connected: true, error: None }
    }
}

#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) current: watch::Sender<Revision>,
    pub(crate) history: Mutex<VecDeque<Revision>>,
    pub(crate) status: Mutex<SourceStatus>,
    signal: Signal,
}

impl Record {
    pub(crate) fn new(wall: &Seawall, first: Revision, origin: &Origin) -> Record {
        Record {
            history: Mutex::new([first.clone()].into()),
            current: watch::Sender::new(first),
            status: Mutex::new(SourceStatus::well(origin)),
            signal: wall.registry().resource("rules").signal().lasting(),
        }
    }

    pub(crate) fn current(&self) -> Revision {
        self.current.borrow().clone()
    }

    pub(crate) fn publish(&self, revision: Revision) {
        let mut history = self.history.lock();
        let is_same =
            |it: &Revision| (&it.version, it.format) == (&revision.version, revision.format);
        if history.back().is_some_and(is_same) {
            return;
        }
        history.push_back(revision.clone());
        while history.len() > MOST_REVISIONS
            || history.iter().map(|it| it.text.len()).sum::<usize>() > MOST_HISTORY_BYTES
        {
            history.pop_front();
        }
        drop(history);
        tracing::info!(target: "seawall", version = revision.version, "new rules are in force");
        self.current.send_replace(revision);
    }

    pub(crate) fn forget_earlier(&self) {
        let mut history = self.history.lock();
        *history = history.pop_back().into_iter().collect();
    }

    pub(crate) fn report(&self, status: SourceStatus) {
        let health = status.error.clone().map_or_else(Status::healthy, Status::degraded);
        *self.status.lock() = status;
        self.signal.set(health);
    }
}
