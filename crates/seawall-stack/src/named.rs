//! The handles that have been asked for, by their table in the rules and their name.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use seawall_core::{Registry, Resource, SettingError, names};

use crate::edition::Edition;
use crate::update::validated;
use crate::{Rules, Seawall};

/// The step from one edition to the next.
#[derive(Clone, Copy)]
pub(crate) struct Change<'a> {
    pub(crate) before: &'a Edition,
    pub(crate) next: &'a Edition,
    pub(crate) registry: &'a Registry,
}

/// Takes one handle through a change.
type Follow = Arc<dyn Fn(Change<'_>) -> Result<(), SettingError> + Send + Sync>;
type Handles = HashMap<String, Box<dyn Any + Send + Sync>>;

/// A table's name, and where the rules keep it.
pub(crate) type Table<S> = (&'static str, fn(&Rules) -> &BTreeMap<String, S>);

macro_rules! table {
    ($field:ident) => {
        (stringify!($field), |rules| &rules.$field)
    };
}
pub(crate) use table;

#[derive(Default)]
pub(crate) struct Named {
    tables: RwLock<HashMap<(&'static str, TypeId), Handles>>,
    /// In the order in which they were made, so that a change goes the same way in every process.
    followers: Mutex<Vec<Follow>>,
}

impl Named {
    fn get<T: Clone + 'static>(&self, table: &'static str, name: &str) -> Option<T> {
        self.tables.read().get(&(table, TypeId::of::<T>()))?.get(name)?.downcast_ref().cloned()
    }

    /// Every handle of type `T` in `table`, by name.
    pub(crate) fn all<T: Clone + 'static>(&self, table: &'static str) -> BTreeMap<String, T> {
        let tables = self.tables.read();
        let handles = tables.get(&(table, TypeId::of::<T>())).into_iter().flatten();
        handles.filter_map(|(name, it)| Some((name.clone(), it.downcast_ref().cloned()?))).collect()
    }

    pub(crate) fn has(&self, table: &str, name: &str) -> bool {
        let tables = self.tables.read();
        tables.iter().any(|((kind, _), handles)| *kind == table && handles.contains_key(name))
    }

    pub(crate) fn followers(&self) -> Vec<Follow> {
        self.followers.lock().clone()
    }
}

impl Seawall {
    /// The handle of type `T` for `[table.name]`. `build` makes it the first time, and `follow`
    /// takes it from each edition to the next.
    pub(crate) fn named<T: Clone + Send + Sync + 'static>(
        &self,
        table: &'static str,
        name: &str,
        build: impl FnOnce(&Edition) -> Result<T, SettingError>,
        follow: impl Fn(&T, &str, Change<'_>) -> Result<(), SettingError> + Send + Sync + 'static,
    ) -> T {
        let named = &self.0.named;
        if let Some(handle) = named.get(table, name) {
            return handle;
        }
        // Or an update could pass by between the building and the listing.
        let _changing = self.0.changing.lock();
        named.get(table, name).unwrap_or_else(|| {
            let handle = validated(build(&self.edition()));
            let (followed, own_name) = (handle.clone(), name.to_owned());
            named
                .followers
                .lock()
                .push(Arc::new(move |change| follow(&followed, &own_name, change)));
            let mut tables = named.tables.write();
            let handles = tables.entry((table, TypeId::of::<T>())).or_default();
            handles.insert(name.into(), Box::new(handle.clone()));
            handle
        })
    }

    /// The same, for a handle that needs nothing but its own settings.
    pub(crate) fn ruled<
        T: Clone + Send + Sync + 'static,
        S: Clone + Default + PartialEq + 'static,
    >(
        &self,
        (table, within): Table<S>,
        name: &str,
        build: impl FnOnce(S) -> Result<T, SettingError>,
        update: fn(&T, S) -> Result<(), SettingError>,
    ) -> T {
        let build = |edition: &Edition| build(settings_of(within(&edition.rules), name));
        self.named(table, name, build, move |handle, name, Change { before, next, .. }| {
            let (before, next) = (within(&before.rules), within(&next.rules));
            if differs(before, next, name) {
                update(handle, settings_of(next, name))
            } else {
                Ok(())
            }
        })
    }

    /// The same, for a handle that reports as the dependency called `name`.
    pub(crate) fn ruled_resource<
        T: Clone + Send + Sync + 'static,
        S: Clone + Default + PartialEq + 'static,
    >(
        &self,
        table: Table<S>,
        name: &str,
        build: fn(Resource, S) -> Result<T, SettingError>,
        update: fn(&T, S) -> Result<(), SettingError>,
    ) -> T {
        self.ruled(table, name, |it| build(self.registry().resource(name), it), update)
    }
}

/// The settings of `name` in one of the rules' tables.
pub(crate) fn settings_of<T: Clone + Default>(table: &BTreeMap<String, T>, name: &str) -> T {
    names::find(table, name).cloned().unwrap_or_default()
}

pub(crate) fn differs<T: PartialEq>(
    before: &BTreeMap<String, T>,
    next: &BTreeMap<String, T>,
    name: &str,
) -> bool {
    names::find(before, name) != names::find(next, name)
}

impl fmt::Debug for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Named").finish_non_exhaustive()
    }
}
