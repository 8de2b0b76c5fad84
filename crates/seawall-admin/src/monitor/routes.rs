//! What a server's routes have rejected, which none of the server's own stages counts.

use std::collections::BTreeSet;

use seawall_core::meter::Event;
use seawall_core::{Resource, Side};
use seawall_stack::Seawall;

use super::Layout;

/// The names of a server's routes. Those that have left the rules stay for as long as the registry
/// has them, so that the total does not jump.
#[derive(Default)]
pub(super) struct Routes(BTreeSet<String>);

impl Routes {
    pub(super) fn learn(&mut self, wall: &Seawall, layout: &Layout, server: &Resource) {
        let name = server.name();
        // A route's own name has a path in it.
        if server.side() == Side::Server && !name.contains(" /") {
            self.0.retain(|route| wall.registry().get(Side::Server, route).is_some());
            self.0.extend(layout.routes_of(name));
        }
    }

    pub(super) fn rejected(&self, wall: &Seawall) -> u64 {
        let routes = self.0.iter().filter_map(|name| wall.registry().get(Side::Server, name));
        let stages = routes.flat_map(|route| route.snapshot().stages.into_values());
        stages.filter_map(|stage| stage.counts.get(&Event::Rejected).copied()).sum()
    }
}
