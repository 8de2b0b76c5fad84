//! Keeping a `Seawall` in step with one source.

mod save;
mod start;
mod watch;

use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::BoxError;
use seawall_stack::{Rules, RulesError, WeakSeawall};

use crate::disk::write_privately;
use crate::error::explain;
use crate::record::Record;
use crate::source::AnySource;
use crate::task::blocking;
use crate::vetting::{Author, Vetting, is_blank, text_of};
use crate::{Content, FollowOptions, Revision, Source, SourceStatus, Stored};
pub(crate) use save::RefusedText;

/// What the followers of one `Seawall`, one after another, and its handles have in common.
#[derive(Debug)]
pub(crate) struct Common {
    pub(crate) wall: WeakSeawall,
    pub(crate) record: Record,
    /// Held from each read or write until it is applied, so that an older one never comes last.
    pub(crate) turn: tokio::sync::Mutex<()>,
}

/// What a read has found in the source.
struct Seen {
    version: String,
    /// Why its text is not in force, if it has any that a write would lose.
    refused: Option<RulesError>,
}

/// Its async methods, other than `watch`, are called in [`Common::turn`].
pub(crate) struct Follower {
    common: Arc<Common>,
    source: Box<dyn AnySource>,
    pub(crate) vetting: Vetting,
    /// The version that this follower has last applied.
    applied: Mutex<Option<String>>,
    /// The version in the local copy.
    copied: Mutex<Option<String>>,
}

impl Follower {
    pub(crate) fn new(common: Arc<Common>, source: impl Source, options: FollowOptions) -> Self {
        let vetting = Vetting::new(source.origin(), options);
        let (applied, copied) = Default::default();
        Follower { common, source: Box::new(source), vetting, applied, copied }
    }

    /// Awaits a call to the source, for a limited time.
    async fn ask<T>(
        &self,
        verb: &str,
        call: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, String> {
        let Vetting { origin, options, .. } = &self.vetting;
        let reason = match tokio::time::timeout(options.timeout, call).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => explain(&*error),
            Err(_) => format!("no answer within {:?}", options.timeout),
        };
        self.source.any_disconnect();
        Err(format!("cannot {verb} {} {}: {reason}", origin.kind, origin.place))
    }

    async fn read(&self) -> Result<Stored, String> {
        self.ask("read", self.source.any_read()).await
    }

    /// Reads the source, applies what it holds if that is good, and says what it has seen.
    async fn refresh(self: &Arc<Self>) -> Result<Seen, String> {
        let Stored { content, version } =
            self.read().await.inspect_err(|reason| self.report(false, Some(reason.clone())))?;
        let (is_blank, content) = blocking(move || (is_blank(&content), content)).await;
        let refused = self.adopt(content).await.err();
        self.conclude(refused.as_ref()).await;
        Ok(Seen { version, refused: refused.filter(|_| !is_blank) })
    }

    /// Puts `content` in force, unless it is already.
    async fn adopt(self: &Arc<Self>, content: Content) -> Result<(), RulesError> {
        let this = self.clone();
        blocking(move || {
            let revision = Revision::new(&text_of(content)?, this.vetting.origin.format);
            if this.applied.lock().as_ref() == Some(&revision.version) {
                return Ok(());
            }
            this.apply(this.vetting.rules(&revision.text, Author::Source)?, revision)
        })
        .await
    }

    fn apply(&self, rules: Rules, revision: Revision) -> Result<(), RulesError> {
        if let Some(wall) = self.common.wall.upgrade() {
            wall.update(rules)?;
            self.assume(&revision);
            self.common.record.publish(revision);
        }
        Ok(())
    }

    /// Takes `revision` to be in force, so that reading it changes nothing.
    pub(crate) fn assume(&self, revision: &Revision) {
        *self.applied.lock() = Some(revision.version.clone());
    }

    /// Follows up an answer from the source, whose rules are in force unless they were `refused`.
    async fn conclude(&self, refused: Option<&RulesError>) {
        let problem = match refused {
            Some(error) => Some(format!("the source's rules are not in force: {error}")),
            None => self.keep_copy().await.err(),
        };
        self.report(true, problem);
    }

    async fn keep_copy(&self) -> Result<(), String> {
        let Some(path) = self.vetting.options.copy.clone() else { return Ok(()) };
        let Revision { text, version, .. } = self.common.record.current();
        let is_copied = self.copied.lock().as_ref() == Some(&version);
        if !is_copied || !path.exists() {
            blocking(move || {
                write_privately(&path, &text).map_err(|error| {
                    format!("cannot write the local copy {}: {error}", path.display())
                })
            })
            .await?;
            *self.copied.lock() = Some(version);
        }
        Ok(())
    }

    fn report(&self, connected: bool, error: Option<String>) {
        let well = SourceStatus::well(&self.vetting.origin);
        self.common.record.report(SourceStatus { connected, error, ..well });
    }
}
