//! The stages of single routes, and which of them a request meets.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::{Method, Request};
use seawall_bulkhead::Bulkhead;
use seawall_chaos::Chaos;
use seawall_core::traffic::Traffic;
use seawall_core::{PathIndex, PathPattern, Resource, SettingError};
use seawall_http::HttpKeys;
use seawall_rate_limit::{AccessList, ChargeHook, RateLimit};
use seawall_switch::Switched;
use seawall_timeout::Deadline;

use crate::breakers::{BreakerSlots, Breakers};
use crate::rules::RouteName;
use crate::stage::{Limits, Slot, Step};
use crate::{RouteRules, ServerRules};

/// How many routes that have left the rules are kept, unless the last change removed more.
const MOST_GONE: usize = 100;

pub(super) type RouteChain = (
    ((Traffic, Option<Switched>), (Option<AccessList<HttpKeys>>, Option<RateLimit<HttpKeys>>)),
    (Breakers<HttpKeys>, (Option<Bulkhead>, Option<Chaos<HttpKeys>>)),
);

/// The places of a request's routes, from the most general to the most precise.
pub(super) type Matched = seawall_core::Places;

#[derive(Clone, Debug)]
pub(super) struct Route {
    name: RouteName,
    resource: Resource,
    keys: HttpKeys,
    traffic: Traffic,
    pub(super) deadline: Slot<Deadline>,
    switched: Option<Switched>,
    access: Slot<AccessList<()>>,
    rate_limit: Slot<RateLimit<()>>,
    breakers: BreakerSlots,
    bulkhead: Slot<Bulkhead>,
    chaos: Slot<Chaos<()>>,
}

impl Route {
    fn new(name: RouteName, resource: Resource, keys: &HttpKeys) -> Route {
        Route {
            keys: keys.on_route(name.path.clone()),
            name,
            traffic: Traffic::new(&resource),
            resource,
            deadline: Slot::default(),
            switched: None,
            access: Slot::default(),
            rate_limit: Slot::default(),
            breakers: BreakerSlots::default(),
            bulkhead: Slot::default(),
            chaos: Slot::default(),
        }
    }

    fn next(
        &self,
        step: Step<'_>,
        rules: &RouteRules,
        ipv6_prefix: u32,
    ) -> Result<Route, SettingError> {
        let step = Step { resource: &self.resource, ..step };
        let limits = Limits::of(rules.rate_limit.clone(), ipv6_prefix, step.edition);
        Ok(Route {
            deadline: self.deadline.next(step, rules.deadline())?,
            switched: rules.switch.as_ref().map(|name| Switched::new(step.registry.switch(name))),
            access: self.access.next(step, rules.access.clone())?,
            rate_limit: self.rate_limit.next(step, limits)?,
            breakers: self.breakers.next(step, rules.breaker.clone())?,
            bulkhead: self.bulkhead.next(step, rules.bulkhead.clone())?,
            chaos: self.chaos.next(step, step.allowed(&rules.chaos))?,
            ..self.clone()
        })
    }

    fn takes(&self, method: &Method) -> bool {
        // Servers answer HEAD with the handler for GET.
        let is_meant =
            |own: &Method| own == method || (own == Method::GET && method == Method::HEAD);
        self.name.method.as_ref().is_none_or(is_meant)
    }

    pub(super) fn is_surely_meant<B>(&self, request: &Request<B>) -> bool {
        self.name.path.surely_matches(request.uri().path())
    }

    pub(super) fn chain(&self, servers: &HttpKeys, hook: Option<&ChargeHook>) -> RouteChain {
        let keys = || self.keys.with_functions_of(servers);
        let access = self.access.get().map(|access| access.with_keys(keys()));
        let rate_limit =
            self.rate_limit.get().map(|limit| limit.with_keys(keys()).with_hook(hook.cloned()));
        let chaos = self.chaos.get().map(|chaos| chaos.with_keys(keys()));
        (
            ((self.traffic.clone(), self.switched.clone()), (access, rate_limit)),
            (self.breakers.with_keys(keys()), (self.bulkhead.get().cloned(), chaos)),
        )
    }
}

#[derive(Debug, Default)]
pub(super) struct Routes {
    /// From the most general to the most precise.
    in_force: Vec<Arc<Route>>,
    index: PathIndex,
    /// Those that have left the rules too, in case they come back, with how many changes each has
    /// missed.
    known: BTreeMap<String, (Arc<Route>, u64)>,
}

impl Routes {
    pub(super) fn next(
        &self,
        step: Step<'_>,
        keys: &HttpKeys,
        rules: &ServerRules,
    ) -> Result<Routes, SettingError> {
        let next = |route: &Route, own| route.next(step, own, rules.ipv6_prefix).map(Arc::new);
        let (mut known, mut in_force) = (BTreeMap::new(), Vec::new());
        for (written, own) in &rules.route {
            let name = RouteName::parse(written)?;
            let shown = name.to_string();
            let route = match self.known.get(&shown) {
                Some((route, _)) => next(route, own)?,
                None => {
                    let resource =
                        step.registry.server(&format!("{} {shown}", step.resource.name()));
                    next(&Route::new(name, resource, keys), own)?
                }
            };
            in_force.push(route.clone());
            known.insert(shown, (route, 0));
        }
        let off = RouteRules::default();
        let mut gone = Vec::from_iter(self.known.iter().filter(|it| !known.contains_key(it.0)));
        gone.sort_by_key(|(_, (_, missed))| *missed);
        for (rank, (name, (route, missed))) in gone.into_iter().enumerate() {
            if *missed > 0 && rank >= MOST_GONE {
                step.registry.forget(&route.resource);
                continue;
            }
            let route = if *missed == 0 { next(route, &off)? } else { route.clone() };
            known.insert(name.clone(), (route, missed + 1));
        }
        in_force.sort_by_key(|route| (route.name.path.precision(), route.name.method.is_some()));
        let paths: Vec<PathPattern> = in_force.iter().map(|it| it.name.path.clone()).collect();
        Ok(Routes { index: PathIndex::new(paths), in_force, known })
    }

    pub(super) fn end(&self) {
        self.in_force.iter().for_each(|route| route.rate_limit.turn_off());
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.in_force.len()
    }

    pub(super) fn get(&self, at: usize) -> &Route {
        &self.in_force[at]
    }

    /// The routes that `request` is on.
    pub(super) fn of<B>(&self, request: &Request<B>) -> Matched {
        if self.in_force.is_empty() {
            return Matched::new();
        }
        let mut routes = self.index.matching(request.uri().path());
        routes.retain(|&mut at| self.in_force[at].takes(request.method()));
        routes
    }
}
