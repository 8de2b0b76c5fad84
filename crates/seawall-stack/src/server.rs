use std::fmt::Display;

use seawall_bulkhead::Bulkhead;
use seawall_core::admit::{Admit, AdmitLayer};
use seawall_core::{Priority, Resource, SettingError};
use seawall_http::respond::Respond;
use seawall_http::{ClientIp, Head, Http, HttpKeys, Priorities, RespondLayer};
use seawall_rate_limit::{AccessList, Charge, RateLimit, Sharing};
use seawall_shed::{Prioritized, PriorityLayer, Shed};
use seawall_timeout::Deadline;
use seawall_timeout::deadline::DeadlineService;
use tower_layer::Layer;

use crate::ServerRules;

/// The service that a [`ServerLayer`] makes of `S`. It never fails.
pub type ServerService<S> =
    Respond<DeadlineService<Http, Prioritized<Priorities, Admit<Admissions, Http, S>>>>;

type Admissions = (
    (AccessList<HttpKeys>, Option<RateLimit<HttpKeys>>),
    (Option<Shed<HttpKeys>>, Option<Bulkhead>),
);

/// The stack for a server: respond, deadline, priority, access list, rate limit, shed, bulkhead.
/// See [`Seawall::server`](crate::Seawall::server).
///
/// The methods that take `self` change only this handle. All handles of a name share their state.
#[derive(Clone, Debug)]
pub struct ServerLayer {
    resource: Resource,
    keys: HttpKeys,
    respond: RespondLayer,
    deadline: Deadline,
    priorities: Priorities,
    access: AccessList<()>,
    rate_limit: Option<RateLimit<()>>,
    shed: Option<Shed<()>>,
    bulkhead: Option<Bulkhead>,
}

impl ServerLayer {
    pub(crate) fn new(
        resource: Resource,
        rules: &ServerRules,
        sharing: Option<&Sharing>,
    ) -> Result<ServerLayer, SettingError> {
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
            access: AccessList::new(&resource, rules.access.clone(), ())?,
            rate_limit: (!rules.rate_limit.is_empty()).then(rate_limit).transpose()?,
            shed: rules.shed.clone().map(|it| Shed::keyed(&resource, it, ())).transpose()?,
            bulkhead: rules.bulkhead.clone().map(|it| Bulkhead::new(&resource, it)).transpose()?,
            resource,
        })
    }

    /// The server's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    /// The access list, for bans.
    pub fn access(&self) -> &AccessList<()> {
        &self.access
    }

    /// The rate limits, if the rules have any: to look, to refund, or to change their numbers.
    pub fn rate_limit(&self) -> Option<&RateLimit<()>> {
        self.rate_limit.as_ref()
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
        let admissions =
            ((self.access.with_keys(keys()), rate_limit), (shed, self.bulkhead.clone()));
        (
            self.respond,
            self.deadline.server_layer(Http::new()),
            PriorityLayer::new(self.priorities.clone()),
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
