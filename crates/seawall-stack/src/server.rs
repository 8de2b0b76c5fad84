use seawall_bulkhead::Bulkhead;
use seawall_core::admit::{Admit, AdmitLayer};
use seawall_core::{Plain, Resource, SettingError};
use seawall_http::respond::Respond;
use seawall_http::{ClientIp, Http, HttpKeys, RespondLayer};
use seawall_rate_limit::RateLimit;
use seawall_timeout::Deadline;
use seawall_timeout::deadline::DeadlineService;
use tower_layer::Layer;

use crate::ServerRules;

/// The service that a [`ServerLayer`] makes of `S`. It never fails.
pub type ServerService<S> = Respond<
    DeadlineService<
        Http,
        Admit<Option<RateLimit<HttpKeys>>, Plain, Admit<Option<Bulkhead>, Http, S>>,
    >,
>;

/// The stack for a server: respond, deadline, rate limit, bulkhead. See
/// [`Seawall::server`](crate::Seawall::server).
#[derive(Clone, Debug)]
pub struct ServerLayer {
    resource: Resource,
    respond: RespondLayer,
    deadline: Deadline,
    rate_limit: Option<RateLimit<HttpKeys>>,
    bulkhead: Option<Bulkhead>,
}

impl ServerLayer {
    pub(crate) fn new(
        resource: Resource,
        rules: &ServerRules,
    ) -> Result<ServerLayer, SettingError> {
        let keys =
            HttpKeys::new(ClientIp::behind(rules.trusted_proxies.clone(), rules.forwarded_header));
        let rate_limit = || RateLimit::keyed(&resource, rules.rate_limit.clone(), keys);
        Ok(ServerLayer {
            respond: RespondLayer::with(&rules.respond)?,
            deadline: Deadline::new(&resource, rules.deadline())?,
            rate_limit: (!rules.rate_limit.is_empty()).then(rate_limit).transpose()?,
            bulkhead: rules.bulkhead.clone().map(|it| Bulkhead::new(&resource, it)).transpose()?,
            resource,
        })
    }

    /// The server's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    /// Protects `inner`. This is [`Layer::layer`], without the import.
    pub fn layer<S>(&self, inner: S) -> ServerService<S> {
        (
            self.respond,
            self.deadline.server_layer(Http::new()),
            AdmitLayer::new(self.rate_limit.clone(), Plain::new()),
            AdmitLayer::new(self.bulkhead.clone(), Http::new()),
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
