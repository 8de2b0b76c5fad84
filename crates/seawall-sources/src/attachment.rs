//! What a `Seawall` owns of its live rules: the follower, and its task.

use std::sync::Arc;

use parking_lot::Mutex;
use seawall_stack::{Format, Rules, Seawall};
use tokio::task::AbortHandle;

use crate::follower::{Common, Follower, RefusedText};
use crate::record::Record;
use crate::task::blocking;
use crate::{FollowError, FollowOptions, Memory, Revision, SaveError, Source};

pub(crate) struct Attachment {
    pub(crate) common: Arc<Common>,
    link: Mutex<(Arc<Follower>, Mode)>,
}

enum Mode {
    /// No source is followed, so the program's own rules are mirrored in memory.
    Mirroring(Memory, Arc<Rules>),
    Following(AbortHandle),
}

impl Drop for Mode {
    fn drop(&mut self) {
        if let Mode::Following(task) = self {
            task.abort();
        }
    }
}

fn written(rules: &Rules, format: Format) -> Revision {
    let text = rules.to_text(format);
    let defaults = if format == Format::Toml { "# Every setting has its default.\n" } else { "{}" };
    Revision::new(if text.trim().is_empty() { defaults } else { &text }, format)
}

impl Attachment {
    pub(crate) fn of(wall: &Seawall) -> Arc<Attachment> {
        wall.attached(|| Attachment::new(wall))
    }

    fn new(wall: &Seawall) -> Attachment {
        let rules = wall.rules();
        let first = written(&rules, Format::Toml);
        let memory = Memory::new(&first.text);
        let record = Record::new(wall, first.clone(), &memory.origin());
        let common = Arc::new(Common { wall: wall.downgrade(), record, turn: Default::default() });
        let follower = Follower::new(common.clone(), memory.clone(), FollowOptions::default());
        follower.vetting.trust(&rules);
        follower.assume(&first);
        let link = (follower.into(), Mode::Mirroring(memory, rules));
        Attachment { common, link: link.into() }
    }

    /// Takes in what the program has changed with `Seawall::update`, which a save would undo.
    pub(crate) fn mirror(&self, wall: &Seawall) {
        let (follower, Mode::Mirroring(memory, mirrored)) = &mut *self.link.lock() else { return };
        let rules = wall.rules();
        if !Arc::ptr_eq(mirrored, &rules) {
            let revision = written(&rules, Format::Toml);
            follower.vetting.trust(&rules);
            follower.assume(&revision);
            memory.set(&revision.text);
            self.common.record.publish(revision);
            *mirrored = rules;
        }
    }

    /// Puts `follower` in place of the present one, if it can start.
    pub(crate) async fn follow(
        &self,
        wall: &Seawall,
        follower: Arc<Follower>,
    ) -> Result<(), FollowError> {
        let _turn = self.common.turn.lock().await;
        let (rules, new) = (wall.rules(), follower.clone());
        let present = blocking(move || {
            new.vetting.trust(&rules);
            written(&rules, new.vetting.origin.format)
        });
        follower.start(present.await).await?;
        // Going back to what came before, such as the defaults, would wipe the source's rules.
        self.common.record.forget_earlier();
        let task = tokio::spawn(follower.clone().watch()).abort_handle();
        *self.link.lock() = (follower, Mode::Following(task));
        Ok(())
    }

    pub(crate) fn follower(&self) -> Arc<Follower> {
        self.link.lock().0.clone()
    }

    pub(crate) async fn save(
        &self,
        wall: &Seawall,
        text: Arc<str>,
        expected: &str,
        refused: RefusedText,
    ) -> Result<Revision, SaveError> {
        let _turn = self.common.turn.lock().await;
        self.mirror(wall);
        let saved = self.follower().save(text, expected, refused).await?;
        if let (_, Mode::Mirroring(_, mirrored)) = &mut *self.link.lock() {
            *mirrored = wall.rules();
        }
        Ok(saved)
    }
}
