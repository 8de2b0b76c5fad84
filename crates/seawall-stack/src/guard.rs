use seawall_core::Plain;
use seawall_core::admit::AdmitService;
use seawall_guard::Guard;
use seawall_http::RespondLayer;
use seawall_http::respond::RespondService;
use tower_layer::Layer;

/// A fail-fast guard for a route or a whole server. See [`Seawall::guard`](crate::Seawall::guard).
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use http::{Request, Response};
/// use seawall_core::Status;
/// use seawall_stack::Seawall;
/// use tower::{Service, ServiceBuilder};
///
/// let wall = Seawall::new();
/// let mut checkout = ServiceBuilder::new()
///     .layer(wall.guard(["payments"]))
///     .service_fn(async |_| Ok::<_, std::io::Error>(Response::new(String::new())));
///
/// wall.registry().resource("payments").set_override(Status::down("maintenance"), None);
/// assert_eq!(checkout.call(Request::new(String::new())).await?.status(), 503);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct GuardLayer {
    respond: RespondLayer,
    guard: Guard,
}

impl GuardLayer {
    pub(crate) fn new(guard: Guard) -> GuardLayer {
        GuardLayer { respond: RespondLayer::new(), guard }
    }

    /// Answers 424 Failed Dependency in place of 503.
    #[must_use]
    pub fn failed_dependency(self) -> GuardLayer {
        GuardLayer { respond: self.respond.failed_dependency(), ..self }
    }

    /// Keeps the name of the dependency that is down out of the response.
    #[must_use]
    pub fn unnamed(self) -> GuardLayer {
        GuardLayer { respond: self.respond.unnamed(), ..self }
    }

    /// Counts the requests that it would reject, and rejects none.
    #[must_use]
    pub fn observe_only(self) -> GuardLayer {
        GuardLayer { guard: self.guard.observe_only(), ..self }
    }
}

impl<S> Layer<S> for GuardLayer {
    type Service = RespondService<AdmitService<Guard, Plain, S>>;

    fn layer(&self, inner: S) -> Self::Service {
        (self.respond, self.guard.layer()).layer(inner)
    }
}
