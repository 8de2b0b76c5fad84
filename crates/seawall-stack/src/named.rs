//! The handles that have been asked for, by their table in the rules and their name.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use parking_lot::RwLock;
use seawall_core::SettingError;

type Handles = HashMap<String, Box<dyn Any + Send + Sync>>;

#[derive(Debug, Default)]
pub(crate) struct Named(RwLock<HashMap<(&'static str, TypeId), Handles>>);

impl Named {
    /// The handle of type `T` for `[table.name]`, which `build` makes the first time.
    pub(crate) fn get<T: Clone + Send + Sync + 'static>(
        &self,
        table: &'static str,
        name: &str,
        build: impl FnOnce() -> Result<T, SettingError>,
    ) -> T {
        let kind = (table, TypeId::of::<T>());
        if let Some(handle) =
            self.0.read().get(&kind).and_then(|it| it.get(name)?.downcast_ref::<T>())
        {
            return handle.clone();
        }
        let build =
            || Box::new(build().expect("the rules were validated when they were loaded")) as _;
        let mut tables = self.0.write();
        let handle = tables.entry(kind).or_default().entry(name.into()).or_insert_with(build);
        handle.downcast_ref::<T>().expect("handles are filed by their type").clone()
    }

    pub(crate) fn has(&self, table: &str, name: &str) -> bool {
        self.0
            .read()
            .iter()
            .any(|((kind, _), handles)| *kind == table && handles.contains_key(name))
    }
}
