//! A server's stages under one edition of the rules.

use std::sync::Arc;
use std::time::Duration;

use http::Request;
use seawall_core::traffic::Traffic;
use seawall_core::{SettingError, Side, shareable};
use seawall_fallback::Fallback;
use seawall_http::{ClientIp, HttpKeys, Pages, Priorities, RespondLayer};
use seawall_switch::Switched;
use seawall_timeout::Deadline;

use super::admissions::Gates;
use super::chains::Chains;
use super::routes::{Matched, Routes};
use crate::running::Stack;
use crate::stage::{Limits, Step, kept};

#[derive(Debug)]
pub(crate) struct Stages {
    pub(super) keys: HttpKeys,
    pub(super) priorities: Priorities,
    pub(super) respond: RespondLayer,
    pub(super) fallback: Fallback<()>,
    pub(super) pages: Option<Arc<Pages>>,
    pub(super) deadline: Deadline,
    pub(crate) gates: Gates,
    pub(super) routes: Routes,
    /// For a handle whose keys the rules alone find.
    pub(super) chains: Chains,
}

shareable!(Stages);

impl Stack for Stages {
    const SIDE: Side = Side::Server;

    fn new(before: Option<&Stages>, step: Step<'_>) -> Result<Stages, SettingError> {
        let Step { registry, resource, edition, .. } = step;
        let rules = edition.rules.server_rules(resource.name());
        let keys: HttpKeys = before.map(|it| it.keys.clone()).unwrap_or_default();
        // First, as it can take long, and the stages that are changed in place should not be ahead.
        let routes = kept!(before.routes).next(step, &keys, &rules)?;

        let client_ip = ClientIp::behind(rules.trusted_proxies.clone(), rules.forwarded_header);
        keys.update(client_ip.ipv6_prefix(rules.ipv6_prefix));
        let switches = rules.switch.iter().filter(|(_, paths)| !paths.is_empty());
        let switches: Vec<_> =
            switches.map(|(name, paths)| (registry.switch(name), paths.clone())).collect();
        let limits = Limits::of(rules.rate_limit.clone(), rules.ipv6_prefix, edition);
        let old = before.map(|it| &it.gates);
        let gates = Gates {
            traffic: old.map_or_else(|| Traffic::new(resource), |it| it.traffic.clone()),
            switched: (!switches.is_empty()).then(|| Switched::by_path(switches, ())),
            access: step.tuned(old.map(|it| &it.access), rules.access.clone())?,
            rate_limit: kept!(old.rate_limit).next(step, limits)?,
            marks: kept!(old.marks).next(step, rules.mark.clone())?,
            shed: kept!(old.shed).next(step, rules.shed.clone())?,
            bulkhead: kept!(old.bulkhead).next(step, rules.bulkhead.clone())?,
            chaos: kept!(old.chaos).next(step, step.allowed(&rules.chaos))?,
        };
        Ok(Stages {
            priorities: step.tuned(before.map(|it| &it.priorities), rules.priority.clone())?,
            respond: RespondLayer::with_settings(&rules.respond)?,
            fallback: before.map_or_else(|| Fallback::new(resource, ()), |it| it.fallback.clone()),
            pages: edition.pages(Side::Server, resource.name()),
            deadline: step.tuned(before.map(|it| &it.deadline), rules.deadline())?,
            chains: Chains::new(&gates, &routes, keys.clone(), None),
            keys,
            gates,
            routes,
        })
    }

    fn end(&self) {
        self.gates.rate_limit.turn_off();
        self.routes.end();
    }
}

impl Stages {
    /// The deadline for `request`, which is on `routes`.
    pub(super) fn deadline_on<B>(&self, routes: &Matched, request: &Request<B>) -> &Deadline {
        let limit = |deadline: &Deadline| {
            let settings = deadline.settings();
            settings.total.filter(|_| !settings.observe_only).unwrap_or(Duration::MAX)
        };
        routes.iter().map(|&at| self.routes.get(at)).fold(&self.deadline, |deadline, route| {
            // A caller must not gain time by spelling one path so that it looks like another.
            let applies =
                |own: &&Deadline| route.is_surely_meant(request) || limit(own) < limit(deadline);
            route.deadline.get().filter(applies).unwrap_or(deadline)
        })
    }
}
