//! Writing rules back.

use std::sync::Arc;

use seawall_stack::{Rules, RulesError};

use super::Follower;
use crate::task::blocking;
use crate::vetting::Author;
use crate::{Revision, SaveError};

/// What a save does with text in the source that has been refused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RefusedText {
    Keep,
    Overwrite,
}

impl Follower {
    /// The rules in an operator's `text`, if they could be put in force.
    pub(crate) fn vet(&self, text: &str) -> Result<Rules, RulesError> {
        let rules = self.vetting.rules(text, Author::Operator)?;
        self.common.wall.upgrade().map_or(Ok(()), |wall| wall.accepts(&rules)).map(|()| rules)
    }

    pub(crate) async fn save(
        self: &Arc<Self>,
        text: Arc<str>,
        expected: &str,
        refused: RefusedText,
    ) -> Result<Revision, SaveError> {
        let (this, draft) = (self.clone(), text.clone());
        let rules = blocking(move || this.vet(&draft)).await.map_err(SaveError::Invalid)?;

        // The operator has seen the last good rules, and the source compares what it holds now.
        // Keeping the two apart is what lets a save replace bad text, or nothing.
        let seen = self.refresh().await.map_err(SaveError::Unavailable)?;
        if self.common.record.current().version != expected {
            return Err(SaveError::Conflict);
        }
        if let Some(reason) = seen.refused.filter(|_| refused == RefusedText::Keep) {
            return Err(SaveError::WouldOverwrite(reason));
        }
        let written = self.ask("write", self.source.any_replace(&seen.version, &text)).await;
        if !written.map_err(SaveError::Unavailable)? {
            // So that the loser can start again from the winner's rules at once.
            let _ = self.refresh().await;
            return Err(SaveError::Conflict);
        }

        let this = self.clone();
        let applied =
            blocking(move || this.apply(rules, Revision::new(&text, this.vetting.origin.format)));
        let applied = applied.await;
        self.conclude(applied.as_ref().err()).await;
        applied.map(|()| self.common.record.current()).map_err(|error| {
            SaveError::Unavailable(format!("the rules were saved, but not applied here: {error}"))
        })
    }
}
