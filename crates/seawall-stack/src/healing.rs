//! The handles for faults that a plain breaker misses, each set by its table in the rules.

use seawall_core::key::NoKeys;
use seawall_http::check::RequestCheckLayer;
use seawall_http::{RequestCheck, RespondLayer};
use seawall_isolate::{Isolate, Pool};
use seawall_mark::Marks;
use seawall_outlier::Outliers;
use seawall_reset::Reset;

use crate::Seawall;
use crate::wall::rules_of;

impl Seawall {
    /// The layer called `name` that refuses requests whose body is too large or of the wrong type.
    /// It is no stage of `server`, as it has to wrap the body to count it.
    pub fn check(&self, name: &str) -> (RespondLayer, RequestCheckLayer) {
        let build =
            || RequestCheck::new(self.registry().server(name), rules_of(&self.0.rules.check, name));
        (RespondLayer::new(), self.0.named.get("check", name, build).layer())
    }

    /// The marks called `name`, for items by hand or for a layer `with_keys`.
    pub fn marks(&self, name: &str) -> Marks {
        let build = || {
            Marks::new(self.registry().resource(name), rules_of(&self.0.rules.mark, name), NoKeys)
        };
        self.0.named.get("mark", name, build)
    }

    /// The rebuilding of the connection called `name`.
    pub fn reset(&self, name: &str) -> Reset {
        let build =
            || Reset::new(self.registry().resource(name), rules_of(&self.0.rules.reset, name));
        self.0.named.get("reset", name, build)
    }

    /// The ejection of bad instances of the dependency called `name`.
    pub fn outliers(&self, name: &str) -> Outliers {
        let build =
            || Outliers::new(self.registry().resource(name), rules_of(&self.0.rules.outlier, name));
        self.0.named.get("outlier", name, build)
    }

    /// The threads called `name`, for blocking functions.
    pub fn pool(&self, name: &str) -> Pool {
        let build =
            || Pool::new(self.registry().resource(name), rules_of(&self.0.rules.pool, name));
        self.0.named.get("pool", name, build)
    }

    /// The runtime called `name`, whose layer keeps a service off the program's own threads.
    pub fn isolate(&self, name: &str) -> Isolate {
        let build =
            || Isolate::new(self.registry().resource(name), rules_of(&self.0.rules.isolate, name));
        self.0.named.get("isolate", name, build)
    }
}
