//! The first read, and what stands in for it.

use std::sync::Arc;

use super::Follower;
use crate::disk;
use crate::task::blocking;
use crate::{Content, FollowError, Revision};

impl Follower {
    /// Puts the first rules in force. The `Seawall`'s `present` ones are the last resort.
    pub(crate) async fn start(self: &Arc<Self>, present: Revision) -> Result<(), FollowError> {
        let stored = match self.read().await {
            Ok(stored) => stored,
            Err(reason) => {
                if !self.stand_in(present, false).await {
                    return Err(FollowError::Unavailable(reason));
                }
                self.report(false, Some(reason));
                return Ok(());
            }
        };
        let is_missing = stored.content == Content::Missing;
        let refused = self.adopt(stored.content).await.err();
        // A centre's key is often made by the first save, but a missing file is a wrong path.
        let origin = &self.vetting.origin;
        if refused.is_none() || self.stand_in(present, is_missing && origin.folder.is_none()).await
        {
            self.conclude(refused.as_ref()).await;
            return Ok(());
        }
        Err(match refused {
            Some(error) if !is_missing => FollowError::Invalid(error),
            _ => FollowError::Unavailable(format!("{} does not exist", origin.place)),
        })
    }

    /// Falls back on the local copy, or else on the `present` rules if the failure is `harmless`.
    async fn stand_in(self: &Arc<Self>, present: Revision, harmless: bool) -> bool {
        if self.adopt_copy().await {
            return true;
        }
        let starts = harmless || self.vetting.options.start_anyway;
        if starts {
            self.common.record.publish(present);
        }
        starts
    }

    async fn adopt_copy(self: &Arc<Self>) -> bool {
        let Some(path) = self.vetting.options.copy.clone() else { return false };
        let adopted = match blocking(move || disk::content(disk::open(&path)?.as_ref())).await {
            Ok(Content::Missing) => return false,
            Ok(content) => self.adopt(content).await.map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        match &adopted {
            Ok(()) => {
                tracing::warn!(target: "seawall", "starting from the local copy of the rules")
            }
            Err(error) => {
                tracing::warn!(target: "seawall", error, "the local copy of the rules cannot be used")
            }
        }
        adopted.is_ok()
    }
}
