use std::fmt::Display;

use seawall_bulkhead::Bulkhead;
use seawall_chaos::Chaos;
use seawall_core::admit::{Admit, AdmitLayer, Rare};
use seawall_core::key::NoKeys;
use seawall_core::{Priority, Registry, Resource, SettingError};
use seawall_fallback::{Fallback, FallbackService};
use seawall_http::inbound::{Inbound, InboundLayer};
use seawall_http::respond::Respond;
use seawall_http::{ClientIp, Head, Http, HttpKeys, Priorities, RespondLayer};
use seawall_mark::Marks;
use seawall_rate_limit::{AccessList, Charge, RateLimit, Sharing};
use seawall_shed::{Prioritized, PriorityLayer, Shed};
use seawall_switch::Switched;
use seawall_timeout::Deadline;
use seawall_timeout::deadline::DeadlineService;
use tower_layer::Layer;

use crate::ServerRules;
use crate::stand_in::StandIn;

/// The service that a [`ServerLayer`] makes of `S`. It never fails.
pub type ServerService<S> = Respond<Inbound<Prioritized<Priorities, Protected<S>>>>;

type Protected<S> =
    FallbackService<StandIn, Http, DeadlineService<Http, Admit<Admissions, Http, S>>>;
type Admissions = (
    ((Option<Switched<HttpKeys>>, AccessList<HttpKeys>), Rare<RateLimit<HttpKeys>>),
    ((Rare<Marks<HttpKeys>>, Option<Shed<HttpKeys>>), (Option<Bulkhead>, Rare<Chaos<HttpKeys>>)),
);

/// The stack for a server: respond, inbound, priority, fallback, deadline, switch, access list,
/// rate limit, marks, shed, bulkhead, chaos. See [`Seawall::server`](crate::Seawall::server).
///
/// The methods that take `self` change only this handle. All handles of a name share their state.
#[derive(Clone, Debug)]
pub struct ServerLayer {
    resource: Resource,
    keys: HttpKeys,
    respond: RespondLayer,
    deadline: Deadline,
    priorities: Priorities,
    fallback: Fallback<StandIn>,
    switched: Option<Switched<()>>,
    access: AccessList<()>,
    rate_limit: Option<RateLimit<()>>,
    shed: Option<Shed<()>>,
    bulkhead: Option<Bulkhead>,
    marks: Option<Marks>,
    chaos: Option<Chaos<()>>,
}

impl ServerLayer {
    pub(crate) fn new(
        registry: &Registry,
        name: &str,
        rules: &ServerRules,
        sharing: Option<&Sharing>,
        stand_in: StandIn,
        chaos: Option<Chaos<()>>,
    ) -> Result<ServerLayer, SettingError> {
        let resource = registry.server(name);
        let routes = rules.switch.iter().filter(|(_, paths)| !paths.is_empty());
        let routes: Vec<_> =
            routes.map(|(name, paths)| (registry.switch(name), paths.clone())).collect();
        let client_ip = ClientIp::behind(rules.trusted_proxies.clone(), rules.forwarded_header);
        let rate_limit = || {
            let limit = RateLimit::with_store(&resource, rules.rate_limit.clone(), (), sharing)?;
            limit.update_for(rules.rate_limit.clone(), Some(rules.ipv6_prefix)).map(|()| limit)
        };
        Ok(ServerLayer {
            keys: HttpKeys::new(client_ip.ipv6_prefix(rules.ipv6_prefix)),
            respond: RespondLayer::with(&rules.respond)?,
            deadline: Deadline::new(&resource, rules.deadline())?,
            priorities: Priorities::new(rules.priority.clone())?,
            fallback: Fallback::new(&resource, stand_in),
            switched: (!routes.is_empty()).then(|| Switched::by_path(routes, ())),
            access: AccessList::new(&resource, rules.access.clone(), ())?,
            rate_limit: (!rules.rate_limit.is_empty()).then(rate_limit).transpose()?,
            shed: rules.shed.clone().map(|it| Shed::keyed(&resource, it, ())).transpose()?,
            bulkhead: rules.bulkhead.clone().map(|it| Bulkhead::new(&resource, it)).transpose()?,
            marks: rules.mark.clone().map(|it| Marks::new(&resource, it, NoKeys)).transpose()?,
            chaos,
            resource,
        })
    }

    /// The server's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    /// How it finds keys, with its trusted proxies and functions, for other layers to use.
    pub fn keys(&self) -> HttpKeys {
        self.keys.clone()
    }

    /// The access list, for bans.
    pub fn access(&self) -> &AccessList<()> {
        &self.access
    }

    /// The rate limits, if the rules have any: to look, to refund, or to change their numbers.
    pub fn rate_limit(&self) -> Option<&RateLimit<()>> {
        self.rate_limit.as_ref()
    }

    /// The marked keys, if the rules turn marking on: to list, set or clear them.
    pub fn marks(&self) -> Option<&Marks> {
        self.marks.as_ref()
    }

    /// The load shedder, unless the rules turn it off.
    pub fn shed(&self) -> Option<&Shed<()>> {
        self.shed.as_ref()
    }

    /// Has `function` choose each request's priority. `None` leaves it to the rules.
    #[must_use]
    pub fn prioritize(
        self,
        function: impl Fn(Head<'_>) -> Option<Priority> + Send + Sync + 'static,
    ) -> ServerLayer {
        ServerLayer { priorities: self.priorities.with(function), ..self }
    }

    /// Has `function` find the key that rules call `custom:NAME`, such as the user that an outer
    /// layer has put in the extensions.
    #[must_use]
    pub fn key<T: Display>(
        self,
        name: &str,
        function: impl Fn(Head<'_>) -> Option<T> + Send + Sync + 'static,
    ) -> ServerLayer {
        ServerLayer { keys: self.keys.key(name, function), ..self }
    }

    /// Has `function` say how many tokens each request takes.
    #[must_use]
    pub fn costing(
        self,
        function: impl Fn(Head<'_>) -> u32 + Send + Sync + 'static,
    ) -> ServerLayer {
        ServerLayer { keys: self.keys.costing(function), ..self }
    }

    /// Tells `hook` of each key's use of each rate limit. It runs on the request's path.
    #[must_use]
    pub fn on_charge(self, hook: impl Fn(Charge<'_>) + Send + Sync + 'static) -> ServerLayer {
        ServerLayer { rate_limit: self.rate_limit.map(|limit| limit.on_charge(hook)), ..self }
    }

    /// Protects `inner`. This is [`Layer::layer`], without the import.
    pub fn layer<S>(&self, inner: S) -> ServerService<S> {
        let keys = || self.keys.clone();
        let rate_limit = self.rate_limit.as_ref().map(|limit| limit.with_keys(keys()));
        let shed = self.shed.as_ref().map(|shed| shed.with_keys(keys()));
        let switched = self.switched.as_ref().map(|switched| switched.with_keys(keys()));
        let chaos = self.chaos.as_ref().map(|chaos| chaos.with_keys(keys()));
        let marks = self.marks.as_ref().map(|marks| marks.with_keys(keys()));
        let admissions = (
            ((switched, self.access.with_keys(keys())), Rare(rate_limit)),
            ((Rare(marks), shed), (self.bulkhead.clone(), Rare(chaos))),
        );
        (
            self.respond,
            InboundLayer,
            PriorityLayer::new(self.priorities.clone()),
            self.fallback.layer(Http::new()),
            self.deadline.server_layer(Http::new()),
            AdmitLayer::new(admissions, Http::new()),
        )
            .layer(inner)
    }
}

impl<S> Layer<S> for ServerLayer {
    type Service = ServerService<S>;

    fn layer(&self, inner: S) -> ServerService<S> {
        ServerLayer::layer(self, inner)
    }
}
