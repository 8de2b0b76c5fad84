//! The handle: its layers, and marks by hand.

use std::fmt::{Display, Write};
use std::time::Duration;

use seawall_core::admit::{AdmitLayer, NoWait, ResponseFuture};
use seawall_core::key::{KeyText, NoKeys};
use seawall_core::shared::Shared;
use seawall_core::{BoxError, Plain, Resource, SettingError};

use crate::state::State;
use crate::{DivertLayer, MarkPermit, MarkSettings};

/// The layer of [`Marks`] that refuses marked keys.
pub type MarkLayer<P, K> = AdmitLayer<Marks<K>, P>;

/// The keys that are known to be bad. Clones are the same set.
#[derive(Clone, Debug)]
pub struct Marks<K = NoKeys> {
    pub(crate) state: Shared<State>,
    pub(crate) keys: K,
}

/// One mark at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// Names the whole key, for [`Marks::clear_by_id`] of the same set.
    pub id: u64,
    /// The key, cut at 256 bytes.
    pub key: String,
    /// Why it was marked, with `***` for the key. Callers are not told.
    pub reason: String,
    /// How much longer it lasts.
    pub left: Duration,
}

fn text(key: impl Display) -> KeyText {
    let mut text = KeyText::default();
    let _ = write!(text, "{key}");
    text
}

impl Marks {
    /// Marks for items that go through [`run`](Self::run), and not through a layer.
    pub fn for_items(
        resource: impl Into<Resource>,
        settings: MarkSettings,
    ) -> Result<Marks, SettingError> {
        Marks::new(resource, settings, NoKeys)
    }
}

impl<K> Marks<K> {
    /// Marks that report as `resource`, for requests in which `keys` finds the key.
    pub fn new(
        resource: impl Into<Resource>,
        settings: MarkSettings,
        keys: K,
    ) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Marks { state: Shared::new(State::new(&resource.into(), settings)), keys })
    }

    /// Replaces the settings, for all clones and layers. If they are invalid, nothing changes.
    /// Marks and failures stay until the ends that they were given, as far as `max_keys` has room.
    /// Another `key` ends them all.
    pub fn update(&self, settings: MarkSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.state.update(settings))
    }

    /// The settings in force.
    pub fn settings(&self) -> MarkSettings {
        MarkSettings::clone(&self.state.settings.load())
    }

    /// The same marks, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> Marks<L> {
        Marks { state: self.state.clone(), keys }
    }

    /// The layer that refuses marked keys.
    pub fn layer<P>(&self, protocol: P) -> MarkLayer<P, K>
    where
        K: Clone,
    {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// The layer that sends marked keys to the service `aside`.
    pub fn divert<P, D>(&self, protocol: P, aside: D) -> DivertLayer<K, P, D>
    where
        K: Clone,
    {
        DivertLayer { marks: self.clone(), protocol, aside }
    }

    /// Runs `work` on the item `key`, unless that is refused. An error or a panic counts against
    /// the item. A timeout that is not Seawall's belongs inside `work`, or it passes for a hang-up.
    pub async fn run<T, E: Into<BoxError>>(
        &self,
        key: impl Display,
        work: impl IntoFuture<Output = Result<T, E>>,
    ) -> Result<T, BoxError> {
        let permit = Some(MarkPermit::take(&self.state, Some(text(key)))?);
        ResponseFuture::<_, _, NoWait<_>, _>::new(permit, Plain::new(), || work.into_future()).await
    }

    /// Marks `key` for the settings' `mark_for`, in place of any earlier mark.
    pub fn mark(&self, key: impl Display, reason: &str) {
        self.mark_for(key, reason, self.state.settings.load().mark_for);
    }

    /// Marks `key` for `span`, in place of any earlier mark.
    pub fn mark_for(&self, key: impl Display, reason: &str, span: Duration) {
        self.state.mark_for(text(key).as_bytes(), reason, span);
    }

    /// Whether `key` is marked.
    pub fn is_marked(&self, key: impl Display) -> bool {
        self.state.is_marked(text(key).as_bytes())
    }

    /// The marks, the one that ends soonest first.
    pub fn list(&self) -> Vec<Mark> {
        let (tables, now) = self.state.tables();
        let marks = tables.marks.iter().map(|(end, label)| Mark {
            id: label.id,
            key: label.key.clone(),
            reason: label.reason.clone(),
            left: end.since(now),
        });
        marks.collect()
    }

    /// Forgets the mark and the failures of `key`. Returns whether it was marked.
    pub fn clear(&self, key: impl Display) -> bool {
        self.clear_by_id(self.state.id(text(key).as_bytes()))
    }

    /// Like [`clear`](Self::clear), for a listed mark, whose key may be cut or not be text.
    pub fn clear_by_id(&self, id: u64) -> bool {
        let (mut tables, _) = self.state.tables();
        tables.suspects.remove(id);
        tables.marks.remove(id).is_some()
    }

    /// Forgets every mark and failure.
    pub fn clear_all(&self) {
        self.state.tables().0.clear();
    }
}
