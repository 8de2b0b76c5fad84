//! Finding a route's table from the name of its resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use seawall_core::names;
use seawall_stack::{RouteRules, Rules};

/// One set of rules, with its routes looked through once.
#[derive(Default)]
pub(crate) struct Layout {
    pub(super) rules: Arc<Rules>,
    /// For each server's table, how each route is written, by what it is called.
    routes: BTreeMap<String, BTreeMap<String, String>>,
}

impl Layout {
    pub(crate) fn of(rules: Arc<Rules>) -> Layout {
        let spelling = |written: &String| Some((RouteRules::name_of(written)?, written.clone()));
        let routes = rules.server.iter().map(|(table, server)| {
            (table.clone(), server.route.keys().filter_map(spelling).collect())
        });
        Layout { routes: routes.collect(), rules }
    }

    /// The names of the resources that are routes of `server`: its own, a space, and the route's.
    pub(super) fn routes_of(&self, server: &str) -> impl Iterator<Item = String> {
        let routes = names::find(&self.routes, server).into_iter().flat_map(BTreeMap::keys);
        routes.map(move |route| format!("{server} {route}"))
    }

    /// If `resource` is a route: its server, how it is written, and its rules.
    pub(super) fn route<'a>(
        &'a self,
        resource: &'a str,
    ) -> Option<(&'a str, &'a str, &'a RouteRules)> {
        resource.match_indices(' ').find_map(|(at, _)| {
            let (server, route) = (&resource[..at], &resource[at + 1..]);
            let (table, routes) = names::entry(&self.routes, server)?;
            let written = routes.get(route)?;
            Some((server, &**written, &self.rules.server[table].route[written]))
        })
    }
}
