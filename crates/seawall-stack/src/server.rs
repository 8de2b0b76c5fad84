use seawall_bulkhead::Bulkhead;
use seawall_core::admit::{Admit, AdmitLayer};
use seawall_core::{Priority, Resource, SettingError};
use seawall_http::respond::Respond;
use seawall_http::{ClientIp, Head, Http, HttpKeys, Priorities, RespondLayer};
use seawall_rate_limit::RateLimit;
use seawall_shed::{Prioritized, PriorityLayer, Shed};
use seawall_timeout::Deadline;
use seawall_timeout::deadline::DeadlineService;
use tower_layer::Layer;

use crate::ServerRules;

/// The service that a [`ServerLayer`] makes of `S`. It never fails.
pub type ServerService<S> =
    Respond<DeadlineService<Http, Prioritized<Priorities, Admit<Admissions, Http, S>>>>;

type Admissions = (Option<RateLimit<HttpKeys>>, (Option<Shed<HttpKeys>>, Option<Bulkhead>));

/// The stack for a server: respond, deadline, priority, rate limit, shed, bulkhead. See
/// [`Seawall::server`](crate::Seawall::server).
#[derive(Clone, Debug)]
pub struct ServerLayer {
    resource: Resource,
    respond: RespondLayer,
    deadline: Deadline,
    priorities: Priorities,
    rate_limit: Option<RateLimit<HttpKeys>>,
    shed: Option<Shed<HttpKeys>>,
    bulkhead: Option<Bulkhead>,
}

impl ServerLayer {
    pub(crate) fn new(
        resource: Resource,
        rules: &ServerRules,
    ) -> Result<ServerLayer, SettingError> {
        let keys =
            HttpKeys::new(ClientIp::behind(rules.trusted_proxies.clone(), rules.forwarded_header));
        let rate_limit = || RateLimit::keyed(&resource, rules.rate_limit.clone(), keys.clone());
        Ok(ServerLayer {
            respond: RespondLayer::with(&rules.respond)?,
            deadline: Deadline::new(&resource, rules.deadline())?,
            rate_limit: (!rules.rate_limit.is_empty()).then(rate_limit).transpose()?,
            priorities: Priorities::new(rules.priority.clone())?,
            shed: rules.shed.clone().map(|it| Shed::keyed(&resource, it, keys)).transpose()?,
            bulkhead: rules.bulkhead.clone().map(|it| Bulkhead::new(&resource, it)).transpose()?,
            resource,
        })
    }

    /// The server's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    /// The load shedder, unless the rules turn it off.
    pub fn shed(&self) -> Option<&Shed<HttpKeys>> {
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

    /// Protects `inner`. This is [`Layer::layer`], without the import.
    pub fn layer<S>(&self, inner: S) -> ServerService<S> {
        (
            self.respond,
            self.deadline.server_layer(Http::new()),
            PriorityLayer::new(self.priorities.clone()),
            AdmitLayer::new(
                (self.rate_limit.clone(), (self.shed.clone(), self.bulkhead.clone())),
                Http::new(),
            ),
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
