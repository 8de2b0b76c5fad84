//! The handles by which a service steps down, each set by its table in the rules.

use std::hash::Hash;

use seawall_batch::{Batch, InOrder, Keyed};
use seawall_cache::{Cache, Key, Value};
use seawall_core::switch::{Switch, Switches};
use seawall_http::RespondLayer;
use seawall_switch::{Gray, Switched, SwitchedLayer};

use crate::named::table;
use crate::{HttpCache, Seawall};

impl Seawall {
    /// The switch called `name`.
    pub fn switch(&self, name: &str) -> Switch {
        self.registry().switch(name)
    }

    /// All the switches, to list them or to turn a whole level off.
    pub fn switches(&self) -> Switches<'_> {
        self.registry().switches()
    }

    /// A layer for a route that answers 503 at once while the switch called `name` is off.
    pub fn switched(&self, name: &str) -> (RespondLayer, SwitchedLayer) {
        (RespondLayer::new(), Switched::new(self.switch(name)).layer())
    }

    /// The cache called `name`, as a layer for routes. Their answers must depend only on the
    /// request's target and headers, or else say `Cache-Control: private`.
    pub fn cache(&self, name: &str) -> HttpCache {
        self.ruled(
            table!(cache),
            name,
            |it| HttpCache::new(self.registry(), name, it),
            HttpCache::update,
        )
    }

    /// The cache called `name`, for any values. Each pair of types has its own.
    pub fn value_cache<K: Key, V: Value>(&self, name: &str) -> Cache<K, V> {
        self.ruled(table!(cache), name, |it| Cache::new(self.registry(), name, it), Cache::update)
    }

    /// The batch called `name`, whose bulk call answers keys with pairs of a key and its value.
    /// Any one caller's bulk function serves them all, so a key must hold its tenant too.
    pub fn batch<K, V>(&self, name: &str) -> Batch<K, V, Keyed<K>>
    where
        K: Hash + Eq + Clone + Send + Sync + 'static,
        V: Clone + Send + 'static,
    {
        self.ruled_resource(table!(batch), name, Batch::keyed, Batch::update)
    }

    /// The batch called `name`, whose bulk call answers each request, in order.
    pub fn batch_in_order<Req: Send + 'static, Res: Send + 'static>(
        &self,
        name: &str,
    ) -> Batch<Req, Res, InOrder> {
        self.ruled_resource(table!(batch), name, Batch::in_order, Batch::update)
    }

    /// The gray routing to the new version whose client is called `name`.
    pub fn gray(&self, name: &str) -> Gray {
        self.ruled(table!(gray), name, |it| Gray::new(self.registry(), name, it), Gray::update)
    }
}
