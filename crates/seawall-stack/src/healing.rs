//! The handles for faults that a plain breaker misses, each set by its table in the rules.

use seawall_isolate::{Isolate, Pool};

use crate::Seawall;
use crate::wall::rules_of;

impl Seawall {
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
