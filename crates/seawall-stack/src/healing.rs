//! The handles for faults that a plain breaker misses, each set by its table in the rules.

use seawall_core::key::NoKeys;
use seawall_http::check::RequestCheckLayer;
use seawall_http::{RequestCheck, RespondLayer};
use seawall_isolate::{Isolate, Pool};
use seawall_mark::Marks;
use seawall_outlier::Outliers;
use seawall_reset::Reset;

use crate::Seawall;
use crate::named::table;

impl Seawall {
    /// The layer called `name` that refuses requests whose body is too large or of the wrong type.
    /// It is no stage of `server`, as it has to wrap the body to count it.
    pub fn check(&self, name: &str) -> (RespondLayer, RequestCheckLayer) {
        (
            RespondLayer::new(),
            self.ruled(
                table!(check),
                name,
                |it| RequestCheck::new(self.registry().server(name), it),
                RequestCheck::update,
            )
            .layer(),
        )
    }

    /// The marks called `name`, for items by hand or for a layer `with_keys`.
    pub fn marks(&self, name: &str) -> Marks {
        self.ruled(
            table!(mark),
            name,
            |it| Marks::new(self.registry().resource(name), it, NoKeys),
            Marks::update,
        )
    }

    /// The rebuilding of the connection called `name`.
    pub fn reset(&self, name: &str) -> Reset {
        self.ruled_resource(table!(reset), name, Reset::new, Reset::update)
    }

    /// The ejection of bad instances of the dependency called `name`.
    pub fn outliers(&self, name: &str) -> Outliers {
        self.ruled_resource(table!(outlier), name, Outliers::new, Outliers::update)
    }

    /// The threads called `name`, for blocking functions.
    pub fn pool(&self, name: &str) -> Pool {
        self.ruled_resource(table!(pool), name, Pool::new, Pool::update)
    }

    /// The runtime called `name`, whose layer keeps a service off the program's own threads.
    pub fn isolate(&self, name: &str) -> Isolate {
        self.ruled_resource(table!(isolate), name, Isolate::new, Isolate::update)
    }
}
