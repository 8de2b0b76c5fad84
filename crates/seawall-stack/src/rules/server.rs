use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use seawall_bulkhead::BulkheadSettings;
use seawall_chaos::ChaosSettings;
use seawall_core::{Network, PathPattern, SettingError, settings};
use seawall_http::{ForwardedHeader, PageSettings, Pages, PrioritySettings, RespondSettings};
use seawall_mark::MarkSettings;
use seawall_rate_limit::{AccessSettings, RateLimitSettings};
use seawall_shed::ShedSettings;
use seawall_timeout::DeadlineSettings;

use super::validate::{list, marks, rate_limits, stage, table};
use super::{RouteName, RouteRules, on};

settings! {
    /// A `[server.NAME]` table.
    pub struct ServerRules {
        /// The proxies whose forwarding header is believed. By default, none.
        trusted_proxies: Vec<Network> = Vec::new(),
        /// The header that those proxies write. The default is `X-Forwarded-For`.
        forwarded_header: ForwardedHeader = ForwardedHeader::XForwardedFor,
        /// How many bits of an IPv6 address make one caller. The default is 64.
        ipv6_prefix: u32 = seawall_core::key::IPV6_PREFIX,
        /// The paths that each switch refuses while it is off.
        switch: BTreeMap<String, Vec<PathPattern>> = BTreeMap::new(),
        /// Prepared answers to requests that fail or are rejected. By default, none.
        fallback: Vec<PageSettings> = Vec::new(),
        /// Who may call at all. By default, everybody.
        access: AccessSettings = AccessSettings::default(),
        /// The statuses that rejections get.
        respond: RespondSettings = RespondSettings::default(),
        /// The server's own time limit. Callers' deadlines apply with or without it.
        timeout: Option<ServerTimeout> = None,
        /// The rate limits, all of which a request must pass.
        rate_limit: Vec<RateLimitSettings> = Vec::new(),
        /// Which requests matter more, and which less.
        priority: PrioritySettings = PrioritySettings::default(),
        /// Adaptive load shedding. On by default.
        shed: Option<ShedSettings> = Some(ShedSettings::default()),
        /// A fixed concurrency limit. Off by default.
        bulkhead: Option<BulkheadSettings> = None,
        /// Refuses the keys that keep failing while others succeed. Off by default.
        mark: Option<MarkSettings> = None,
        /// Faults to inject, if the program [allows them](crate::Seawall::allow_faults).
        chaos: Vec<ChaosSettings> = Vec::new(),
        /// Rules for single routes or gRPC methods, by a path with or without a method before it.
        route: BTreeMap<String, RouteRules> = BTreeMap::new(),
    }
}

settings! {
    /// A server's `timeout`.
    pub struct ServerTimeout {
        /// How long a request may take, body included.
        total: Option<Duration> = None,
        /// Counts the requests that would be cut off, and neither cuts them nor passes a deadline on.
        observe_only: bool = false,
    }
}

impl ServerRules {
    /// Checks that every setting can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::require(
            (1..=128).contains(&self.ipv6_prefix),
            "ipv6_prefix",
            "must be from 1 to 128",
        )?;
        for (name, paths) in &self.switch {
            paths.iter().try_for_each(|path| path.validate(&format!("switch.{name}")))?;
        }
        self.validate_route_names().map_err(|it| it.within("route"))?;
        table("route", &self.route, RouteRules::validate)?;
        Pages::validate(&self.fallback)?;
        list("chaos", &self.chaos, ChaosSettings::validate)?;
        marks(self.mark.as_ref())?;
        stage("access", Some(&self.access), AccessSettings::validate)?;
        stage("respond", Some(&self.respond), RespondSettings::validate)?;
        stage("timeout", Some(&self.deadline()), DeadlineSettings::validate)?;
        stage("priority", Some(&self.priority), PrioritySettings::validate)?;
        stage("shed", self.shed.as_ref(), ShedSettings::validate)?;
        rate_limits(&self.rate_limit)?;
        stage("bulkhead", self.bulkhead.as_ref(), BulkheadSettings::validate)
    }

    /// The stages that are on, outermost first.
    pub(super) fn stages(&self) -> Vec<&'static str> {
        on(&[
            ("respond", true),
            ("priority", true),
            ("fallback", !self.fallback.is_empty()),
            ("deadline", true),
            ("switch", !self.switch.is_empty()),
            ("access", self.access != AccessSettings::default()),
            ("rate_limit", !self.rate_limit.is_empty()),
            ("mark", self.mark.is_some()),
            ("route", !self.route.is_empty()),
            ("shed", self.shed.is_some()),
            ("bulkhead", self.bulkhead.is_some()),
            ("chaos", !self.chaos.is_empty()),
        ])
    }

    fn validate_route_names(&self) -> Result<(), SettingError> {
        let mut seen = BTreeSet::new();
        self.route.keys().try_for_each(|written| {
            let name = RouteName::parse(written).map_err(|it| it.within(written))?;
            let problem = "is the same route as another, so join the two tables";
            SettingError::require(seen.insert(name.to_string()), written, problem)
        })
    }

    /// Its own and its routes'.
    pub(super) fn rate_limits(&self) -> impl Iterator<Item = &RateLimitSettings> {
        self.rate_limit.iter().chain(self.route.values().flat_map(|route| &route.rate_limit))
    }

    pub(crate) fn deadline(&self) -> DeadlineSettings {
        self.timeout.as_ref().map(ServerTimeout::deadline).unwrap_or_default()
    }
}

impl ServerTimeout {
    pub(super) fn deadline(&self) -> DeadlineSettings {
        DeadlineSettings::default().total(self.total).observe_only(self.observe_only)
    }
}
