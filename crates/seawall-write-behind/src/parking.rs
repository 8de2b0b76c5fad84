//! What an operator can do about writes that keep failing.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::SystemTime;

use seawall_core::BoxError;

use crate::record::{self, Head, Note};
use crate::state::State;
use crate::store::{Entry, Limit};
use crate::{Position, WriteBehind};

const PAGE_BYTES: u64 = 16 << 20;

/// A write that has been set aside. It holds back the later writes of its key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parked {
    /// What to replay or discard it by.
    pub position: Position,
    /// Its idempotency key. Empty if the record cannot be read.
    pub id: String,
    /// The write as its protocol stored it, or the whole record if that cannot be read.
    pub payload: Vec<u8>,
    /// What its last delivery came to.
    pub reason: String,
    /// How many deliveries failed.
    pub attempts: u32,
    /// When it was accepted.
    pub queued_at: Option<SystemTime>,
    /// When it was parked.
    pub parked_at: Option<SystemTime>,
}

fn describe(entry: Entry) -> Parked {
    let record = record::decode::<Head>(&entry.write.record).ok();
    let note = entry.parked.as_deref().and_then(|note| Some(record::decode::<Note>(note).ok()?.0));
    Parked {
        position: entry.position,
        id: record.as_ref().map_or("", |(head, _)| head.id).into(),
        payload: record.as_ref().map_or(&*entry.write.record, |(_, payload)| payload).into(),
        reason: note.as_ref().map_or("unknown", |note| note.reason).into(),
        attempts: note.as_ref().map_or(0, |note| note.attempts),
        queued_at: record.and_then(|(head, _)| head.queued_at.time()),
        parked_at: note.and_then(|note| note.parked_at.time()),
    }
}

impl State {
    /// Has the drain look at the epoch. It is due after an error too, which may have changed it.
    pub(crate) fn note_change(&self) {
        self.held.store(0, Relaxed);
        self.has_changed.store(true, Release);
        self.wake_drain.notify_one();
        self.wake_survey.notify_one();
    }
}

impl WriteBehind {
    /// Up to `count` parked writes, oldest first, and fewer if they are large. Begin `after`
    /// [`Position::START`], and go on after the last one given until there are none.
    pub async fn parked(&self, after: Position, count: u32) -> Result<Vec<Parked>, BoxError> {
        let limit = Limit { writes: count.max(1).into(), bytes: PAGE_BYTES };
        let entries = self.state().store.parked(after, limit).await?;
        Ok(entries.into_iter().take(count as usize).map(describe).collect())
    }

    /// Gives a parked write a new set of attempts, in its old place. False if it was not parked.
    pub async fn replay(&self, position: Position) -> Result<bool, BoxError> {
        let count = self.state().store.unpark(vec![position]).await;
        self.state().note_change();
        Ok(count? > 0)
    }

    /// Replays every parked write, and says how many there were.
    pub async fn replay_all(&self) -> Result<usize, BoxError> {
        let (store, mut after, mut total) = (&self.state().store, Position::START, 0);
        loop {
            let page = store.parked(after, Limit { writes: 1024, bytes: PAGE_BYTES }).await?;
            let Some(last) = page.last() else { return Ok(total) };
            after = last.position;
            let count = store.unpark(page.iter().map(|entry| entry.position).collect()).await;
            self.state().note_change();
            total += count?;
        }
    }

    /// Deletes a parked write for good, which frees those behind it. False if it was not parked.
    pub async fn discard(&self, position: Position) -> Result<bool, BoxError> {
        let was_parked = self.state().store.discard(position).await;
        self.state().note_change();
        if let Ok(true) = was_parked {
            tracing::warn!(target: "seawall", resource = self.name(), %position, "discarded a write");
        }
        was_parked
    }
}
