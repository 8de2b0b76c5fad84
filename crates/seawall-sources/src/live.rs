//! The handle on a `Seawall`'s live rules.

use std::sync::Arc;

use seawall_stack::{RulesError, Seawall};
use tokio::sync::watch;

use crate::attachment::Attachment;
use crate::follower::{Common, Follower, RefusedText};
use crate::task::joined;
use crate::{FollowError, FollowOptions, Revision, SaveError, Source, SourceStatus};

/// The rules of a [`Seawall`] as a document that can be read, watched and saved.
///
/// All handles on one `Seawall` are the same. They neither keep it alive nor are needed to keep
/// it following its source.
#[derive(Clone, Debug)]
pub struct LiveRules(Arc<Common>);

impl LiveRules {
    /// Puts the rules in `source` in force, and then every good change, for as long as `wall` or
    /// any of its stacks is kept. This takes the place of any source that `wall` has followed.
    ///
    /// It fails if the source cannot be read or holds bad rules. While a centre's key does not
    /// exist, `wall` keeps its present rules.
    pub async fn follow(wall: &Seawall, source: impl Source) -> Result<LiveRules, FollowError> {
        LiveRules::follow_with(wall, source, FollowOptions::default()).await
    }

    /// Like [`follow`](Self::follow), with `options` such as a local copy.
    pub async fn follow_with(
        wall: &Seawall,
        source: impl Source,
        options: FollowOptions,
    ) -> Result<LiveRules, FollowError> {
        let (live, wall) = (LiveRules::of(wall), wall.clone());
        let follower = Arc::new(Follower::new(live.0.clone(), source, options));
        // In a task, so that a caller who gives up cannot leave it half done.
        let start =
            tokio::spawn(async move { Attachment::of(&wall).follow(&wall, follower).await });
        joined(start).await.map(|()| live)
    }

    /// The live rules of `wall`. Until it follows a source, they are its present rules, and what
    /// is saved is kept in memory. This needs no running runtime.
    pub fn of(wall: &Seawall) -> LiveRules {
        LiveRules(Attachment::of(wall).common.clone())
    }

    /// The last good rules, which are those in force.
    pub fn current(&self) -> Revision {
        if let (Some(wall), Ok(_turn)) = (self.0.wall.upgrade(), self.0.turn.try_lock()) {
            Attachment::of(&wall).mirror(&wall);
        }
        self.0.record.current()
    }

    /// Checks `text` as [`save`](Self::save) does, and changes nothing. It may read page files.
    pub fn accepts(&self, text: &str) -> Result<(), RulesError> {
        let Some(wall) = self.0.wall.upgrade() else { return Ok(()) };
        Attachment::of(&wall).follower().vet(text).map(drop)
    }

    /// Checks `text`, writes it to the source, and puts it in force before it returns.
    ///
    /// `expected` is the version that `text` was made from, which must still be the last good one.
    /// If the source holds an edit that was refused, that is kept, and this fails.
    pub async fn save(&self, text: impl AsRef<str>, expected: &str) -> Result<Revision, SaveError> {
        self.write(text.as_ref().into(), expected, RefusedText::Keep).await
    }

    /// Like [`save`](Self::save), but an edit in the source that was refused is lost.
    pub async fn overwrite(
        &self,
        text: impl AsRef<str>,
        expected: &str,
    ) -> Result<Revision, SaveError> {
        self.write(text.as_ref().into(), expected, RefusedText::Overwrite).await
    }

    async fn write(
        &self,
        text: Arc<str>,
        expected: &str,
        refused: RefusedText,
    ) -> Result<Revision, SaveError> {
        let expected = expected.to_owned();
        let dropped = || SaveError::Unavailable("the Seawall has been dropped".into());
        let wall = self.0.wall.upgrade().ok_or_else(dropped)?;
        // In a task, so that a caller who gives up cannot leave it half done.
        joined(tokio::spawn(async move {
            Attachment::of(&wall).save(&wall, text, &expected, refused).await
        }))
        .await
    }

    /// The latest revisions, oldest first, ending with the current one: at most 50, or 32 MiB.
    /// None is from before the present source was followed.
    pub fn history(&self) -> Vec<Revision> {
        self.0.record.history.lock().iter().cloned().collect()
    }

    /// What the source is, and how it is doing.
    pub fn status(&self) -> SourceStatus {
        self.0.record.status.lock().clone()
    }

    /// Tells of each new revision, once it is in force.
    pub fn subscribe(&self) -> watch::Receiver<Revision> {
        self.0.record.current.subscribe()
    }
}
