//! The stack for a server.

mod admissions;
mod chains;
mod routes;
mod service;
mod stages;

use std::fmt::{self, Display};
use std::sync::Arc;

use seawall_core::spread::Spread;
use seawall_core::{Priority, Resource};
use seawall_http::{Head, HttpKeys, Priorities};
use seawall_mark::Marks;
use seawall_rate_limit::{AccessList, Charge, ChargeHook, RateLimit};
use seawall_shed::Shed;
use tower_layer::Layer;

use crate::Seawall;
use crate::running::Running;
use chains::Tailored;
pub use service::ServerService;
pub(crate) use stages::Stages;

/// The stack for a server: respond, inbound, priority, fallback, deadline, switch, access list,
/// rate limit, marks, routes, shed, bulkhead, chaos. See [`Seawall::server`].
///
/// The methods that take `self` change only this handle. All handles of a name share their state.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use http::{Request, Response};
/// use seawall_stack::Seawall;
/// use tower::{Service, ServiceBuilder};
///
/// let mut server = ServiceBuilder::new()
///     .layer(Seawall::new().server("shop"))
///     .service_fn(async |_| Err::<Response<String>, _>("no database"));
///
/// assert_eq!(server.call(Request::new(String::new())).await?.status(), 500);
/// # Ok(()) }
/// ```
///
/// One route can have [rules of its own](crate::RouteRules):
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use http::{Request, Response};
/// use seawall_stack::Seawall;
/// use tower::{Service, ServiceBuilder};
///
/// let wall = Seawall::from_toml(
///     "[server.shop.route.'POST /orders']
///      rate_limit = { rate = '1/min', burst = 1 }",
/// )?;
/// let mut shop = ServiceBuilder::new()
///     .layer(wall.server("shop"))
///     .service_fn(async |_| Ok::<_, std::io::Error>(Response::new(String::new())));
///
/// for (path, status) in [("/orders", 200), ("/orders", 429), ("/carts", 200)] {
///     assert_eq!(shop.call(Request::post(path).body(String::new())?).await?.status(), status);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ServerLayer(Spread<Handle>);

#[derive(Clone)]
struct Handle {
    running: Arc<Running<Stages>>,
    priorities: Priorities,
    keys: HttpKeys,
    on_charge: Option<ChargeHook>,
    /// Only if the program has given functions that the admissions call.
    tailored: Option<Arc<Tailored>>,
    /// Whatever changes the rules goes on for as long as they are used.
    _wall: Arc<crate::wall::Inner>,
}

impl Seawall {
    /// The layer for the axum, tonic or hyper server called `name`.
    pub fn server(&self, name: &str) -> ServerLayer {
        let running = self.running::<Stages>(name);
        let stages = running.stages.load();
        ServerLayer(Spread::new(Handle {
            running,
            priorities: stages.priorities.clone(),
            keys: stages.keys.clone(),
            on_charge: None,
            tailored: None,
            _wall: self.0.clone(),
        }))
    }
}

impl ServerLayer {
    /// The server's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.0.running.resource
    }

    /// How it finds keys, with its trusted proxies and functions, for other layers to use.
    pub fn keys(&self) -> HttpKeys {
        self.0.keys.clone()
    }

    /// The access list, for bans. It follows every change of the rules.
    pub fn access(&self) -> AccessList<()> {
        self.0.running.stages.load().gates.access.lasting()
    }

    /// The rate limits, if the rules have any: to look or to refund.
    pub fn rate_limit(&self) -> Option<RateLimit<()>> {
        self.0.running.stages.load().gates.rate_limit.get().cloned()
    }

    /// The marked keys, if the rules turn marking on: to list, set or clear them.
    pub fn marks(&self) -> Option<Marks> {
        self.0.running.stages.load().gates.marks.get().cloned()
    }

    /// The load shedder, unless the rules turn it off.
    pub fn shed(&self) -> Option<Shed<()>> {
        self.0.running.stages.load().gates.shed.get().cloned()
    }

    /// Has `function` choose each request's priority. `None` leaves it to the rules.
    #[must_use]
    pub fn prioritize(
        self,
        function: impl Fn(Head<'_>) -> Option<Priority> + Send + Sync + 'static,
    ) -> ServerLayer {
        self.choose(|it| Handle { priorities: it.priorities.with(function), ..it })
    }

    /// Has `function` find the key that rules call `custom:NAME`, such as the user that an outer
    /// layer has put in the extensions.
    #[must_use]
    pub fn key<T: Display>(
        self,
        name: &str,
        function: impl Fn(Head<'_>) -> Option<T> + Send + Sync + 'static,
    ) -> ServerLayer {
        self.tailor(|it| Handle { keys: it.keys.key(name, function), ..it })
    }

    /// Has `function` say how many tokens each request takes.
    #[must_use]
    pub fn costing(
        self,
        function: impl Fn(Head<'_>) -> u32 + Send + Sync + 'static,
    ) -> ServerLayer {
        self.tailor(|it| Handle { keys: it.keys.costing(function), ..it })
    }

    /// Tells `hook` of each key's use of each rate limit. It runs on the request's path.
    #[must_use]
    pub fn on_charge(self, hook: impl Fn(Charge<'_>) + Send + Sync + 'static) -> ServerLayer {
        self.tailor(|it| Handle { on_charge: Some(ChargeHook::new(hook)), ..it })
    }

    fn choose(self, change: impl FnOnce(Handle) -> Handle) -> ServerLayer {
        ServerLayer(Spread::new(change(Handle::clone(&self.0))))
    }

    fn tailor(self, change: impl FnOnce(Handle) -> Handle) -> ServerLayer {
        self.choose(|it| Handle { tailored: Some(Arc::default()), ..change(it) })
    }

    /// Protects `inner`. This is [`Layer::layer`], without the import.
    pub fn layer<S>(&self, inner: S) -> ServerService<S> {
        ServerService { layer: self.clone(), inner }
    }
}

impl<S> Layer<S> for ServerLayer {
    type Service = ServerService<S>;

    fn layer(&self, inner: S) -> ServerService<S> {
        ServerLayer::layer(self, inner)
    }
}

impl fmt::Debug for ServerLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ServerLayer").field(&self.resource().name()).finish()
    }
}
