//! The set of resources.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;

use super::feed::Feed;
use super::{Changes, Resource, ResourceSnapshot, Side};
use crate::Pressure;
use crate::publisher::{self, Publisher};
use crate::switch::{Board, Switch, Switches};

/// Knows the health of every resource. Clones are the same registry, and two registries have
/// nothing in common.
///
/// ```
/// use seawall_core::{Registry, Status};
///
/// let registry = Registry::new();
/// let database = registry.resource("database");
/// let replication = database.signal();
///
/// replication.set(Status::down("no primary"));
/// assert!(registry.is_ready(), "dependencies are optional unless declared critical");
/// database.set_critical(true);
/// assert!(!registry.is_ready());
/// ```
#[derive(Clone, Default)]
pub struct Registry(Arc<Inner>);

#[derive(Default)]
struct Inner {
    /// By [`Side`].
    resources: RwLock<[BTreeMap<Arc<str>, Resource>; 2]>,
    feed: Arc<Feed>,
    publisher: Arc<Publisher>,
    board: Board,
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Registry {
        Registry::default()
    }

    /// The dependency called `name`, which this registers. Names are never forgotten and become
    /// metric labels, so they must not come from requests.
    pub fn resource(&self, name: &str) -> Resource {
        self.register(Side::Client, name)
    }

    /// The server called `name`, which this registers.
    pub fn server(&self, name: &str) -> Resource {
        self.register(Side::Server, name)
    }

    /// The dependency called `name`, which something else has registered or is yet to.
    pub fn expect(&self, name: &str) -> Resource {
        self.entry(Side::Client, name)
    }

    /// The resource called `name`, if it is registered.
    pub fn get(&self, side: Side, name: &str) -> Option<Resource> {
        self.0.resources.read()[side as usize].get(name).filter(|it| it.is_registered()).cloned()
    }

    /// Every registered resource: dependencies, then servers, each by name.
    pub fn resources(&self) -> Vec<Resource> {
        let sides = self.0.resources.read();
        sides.iter().flat_map(BTreeMap::values).filter(|it| it.is_registered()).cloned().collect()
    }

    /// The health and numbers of every registered resource.
    pub fn snapshot(&self) -> Vec<ResourceSnapshot> {
        self.resources().iter().map(Resource::snapshot).collect()
    }

    /// False while a critical resource is down.
    pub fn is_ready(&self) -> bool {
        let sides = self.0.resources.read();
        let mut resources = sides.iter().flat_map(BTreeMap::values);
        !resources.any(|it| it.is_critical() && it.down_until().is_some())
    }

    /// The highest pressure among the servers.
    #[inline]
    pub fn pressure(&self) -> Pressure {
        self.0.feed.pressure()
    }

    /// The switch called `name`. It is on until something says otherwise.
    pub fn switch(&self, name: &str) -> Switch {
        self.switches().get(name)
    }

    /// All the switches.
    pub fn switches(&self) -> Switches<'_> {
        Switches::new(self, &self.0.board)
    }

    /// Subscribes to changes of health from now on.
    pub fn subscribe(&self) -> Changes {
        Changes::new(self)
    }

    /// Brings the `metrics` recorder up to date now. Otherwise it lags by up to a second.
    pub fn flush_metrics(&self) {
        for resource in self.resources() {
            publisher::record(&resource);
        }
    }

    /// Unregisters a `resource` that only rules had named.
    #[doc(hidden)]
    pub fn forget(&self, resource: &Resource) {
        resource.set_registered(false);
    }

    /// Frees the names that are not registered, once nothing holds them or has set them.
    #[doc(hidden)]
    pub fn sweep(&self) {
        let mut sides = self.0.resources.write();
        let spare = sides.iter_mut().flat_map(|side| side.extract_if(.., |_, it| it.is_spare()));
        let spare: Vec<_> = spare.collect();
        // Their gauges may own anything.
        drop(sides);
        drop(spare);
    }

    pub(super) fn feed(&self) -> &Arc<Feed> {
        &self.0.feed
    }

    fn register(&self, side: Side, name: &str) -> Resource {
        let resource = self.entry(side, name);
        resource.set_registered(true);
        resource
    }

    fn entry(&self, side: Side, name: &str) -> Resource {
        if let Some(resource) = self.0.resources.read()[side as usize].get(name) {
            return resource.clone();
        }
        let create = |name: &Arc<str>| {
            Resource::new(side, name.clone(), self.0.feed.clone(), self.0.publisher.clone())
        };
        self.0.resources.write()[side as usize]
            .entry(name.into())
            .or_insert_with_key(create)
            .clone()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registry").field(&self.resources()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status;

    #[test]
    fn a_sweep_frees_only_the_names_whose_loss_nobody_could_notice() {
        let registry = Registry::new();
        registry.resource("registered");
        registry.expect("dropped");
        registry.expect("critical").set_critical(true);
        registry.expect("overridden").set_override(Status::healthy(), None);
        registry.forget(&registry.resource("forgotten"));
        let held = registry.resource("held");
        registry.forget(&held);

        registry.sweep();
        let names = Vec::from_iter(registry.0.resources.read()[0].keys().map(ToString::to_string));
        assert_eq!(names, ["critical", "held", "overridden", "registered"]);
        assert_eq!(registry.resources().len(), 1);
        registry.resource("held");
        assert!(held.is_registered());
    }
}
