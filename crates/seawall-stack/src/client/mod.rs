//! The stack for calls to one dependency.

mod admissions;
mod call;
mod functions;
mod service;
mod stages;

use std::error::Error;
use std::fmt;
use std::future::Future;
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use seawall_breaker::Breaker;
use seawall_core::shared::Shared;
use seawall_core::spread::Spread;
use seawall_core::{BoxError, PathPattern, Resource, Verdict};
use seawall_fallback::Cause;
use seawall_http::{Answer, Http};
use seawall_mark::Marks;
use seawall_probe::Probing;
use seawall_rate_limit::RateLimit;
use tower_layer::Layer;

use crate::running::Running;
use crate::stand_in::StandIn;
use crate::{HttpCache, Seawall};
pub use call::{Call, CallOr};
pub use functions::Repeated;
pub use service::ClientService;
#[cfg(feature = "reqwest")]
pub(crate) use service::Link;
pub(crate) use stages::Stages;

/// The protection of calls to one dependency: fallback, cache, deadline, retry, hedge, switch,
/// marks, probe, breaker, throttle, rate limit, shed, bulkhead, attempt timeout, chaos.
/// See [`Seawall::client`].
///
/// It is a layer for HTTP and gRPC clients, and it can [`run`](Self::run) any async function.
/// The methods that take `self` change only this handle. All handles of a name share their state.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use http::{Request, Response};
/// use seawall_stack::Seawall;
/// use tower::{Service, ServiceBuilder};
///
/// let mut ads = ServiceBuilder::new()
///     .layer(Seawall::new().client("ads").fallback(Response::new("[]")))
///     .service_fn(async |_| Err::<Response<String>, _>("connection refused"));
///
/// assert_eq!(ads.call(Request::new(String::new())).await?.status(), 200);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client(Spread<Handle>);

struct Handle {
    running: Arc<Running<Stages>>,
    protocol: Http,
    idempotent: Vec<PathPattern>,
    stand_in: StandIn,
    /// Whatever changes the rules goes on for as long as they are used.
    _wall: Arc<crate::wall::Inner>,
}

/// Each thread gets a clone, so what calls clone in their turn is not shared with the original.
impl Clone for Handle {
    fn clone(&self) -> Handle {
        Handle {
            running: self.running.clone(),
            protocol: self.protocol.apart(),
            idempotent: self.idempotent.clone(),
            stand_in: self.stand_in.apart(),
            _wall: self._wall.clone(),
        }
    }
}

impl Seawall {
    /// The protection of calls to the dependency called `name`.
    pub fn client(&self, name: &str) -> Client {
        let running = self.running::<Stages>(name);
        let (protocol, idempotent, stand_in) = Default::default();
        let _wall = self.0.clone();
        Client(Spread::new(Handle { running, protocol, idempotent, stand_in, _wall }))
    }
}

impl Client {
    /// Declares that the service is unready while this dependency is down, for all handles.
    pub fn critical(self) -> Client {
        self.resource().set_critical(true);
        self
    }

    /// Declares requests to `paths` safe to repeat, such as `/shop.Stock/Get` or `/search/*`.
    #[must_use]
    pub fn idempotent(self, paths: impl IntoIterator<Item: Into<PathPattern>>) -> Client {
        self.choose(|mut it| {
            it.idempotent.extend(paths.into_iter().map(Into::into));
            it
        })
    }

    /// Says what a failure is. See [`Http::classify`].
    #[must_use]
    pub fn classify(
        self,
        classify: impl Fn(Answer<'_>) -> Option<Verdict> + Send + Sync + 'static,
    ) -> Client {
        self.choose(|it| Handle { protocol: it.protocol.classify(classify), ..it })
    }

    /// Says what a transport's error means. See [`Http::classify_errors`].
    #[must_use]
    pub fn classify_errors(
        self,
        classify: impl Fn(&(dyn Error + 'static)) -> Option<Verdict> + Send + Sync + 'static,
    ) -> Client {
        self.choose(|it| Handle { protocol: it.protocol.classify_errors(classify), ..it })
    }

    /// Answers HTTP requests that fail or are rejected with a copy of `response`. One that says
    /// success answers only reads, as a write would pass for having been made.
    #[must_use]
    pub fn fallback(self, response: Response<impl Into<Bytes>>) -> Client {
        let response = response.map(Into::<Bytes>::into);
        let is_for_reads = response.status().is_success();
        let function = move |_: Cause<'_>| std::future::ready(Ok(response.clone()));
        self.choose(|it| Handle { stand_in: it.stand_in.with(is_for_reads, function), ..it })
    }

    /// Answers HTTP requests that fail or are rejected with what `function` gives. If that fails,
    /// the pages in the rules come next.
    #[must_use]
    pub fn fallback_with<F, Fut, B>(self, function: F) -> Client
    where
        F: Fn(Cause<'_>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Response<B>, BoxError>> + Send + 'static,
        B: Into<Bytes>,
    {
        self.choose(|it| Handle { stand_in: it.stand_in.with(false, function), ..it })
    }

    fn choose(self, change: impl FnOnce(Handle) -> Handle) -> Client {
        Client(Spread::new(change(Handle::clone(&self.0))))
    }

    #[inline(always)]
    pub(crate) fn stages(&self) -> Shared<Stages> {
        self.0.running.stages.load()
    }

    /// The dependency's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.0.running.resource
    }

    /// The breaker, unless the rules turn it off or keep one for each key.
    pub fn breaker(&self) -> Option<Breaker> {
        self.stages().gates.breakers.single().cloned()
    }

    /// Has `check` find out when the dependency is back, in place of users' calls, for as long as
    /// the result is kept. It must not go through this client.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn probe<F, Fut, T, E>(&self, check: F) -> Probing
    where
        F: Fn() -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        self.stages().gates.probe.start(check)
    }

    /// The marked keys, if the rules turn marking on: to list, set or clear them.
    pub fn marks(&self) -> Option<Marks> {
        self.stages().gates.marks.get().cloned()
    }

    /// The cache, if the rules have one, or the coalescing.
    pub fn cache(&self) -> Option<HttpCache> {
        self.stages().cache.get().cloned()
    }

    /// The rate limits, if the rules have any.
    pub fn rate_limit(&self) -> Option<RateLimit<()>> {
        self.stages().gates.rate_limit.get().cloned()
    }

    /// Protects `inner`, a tonic channel or a hyper client. This is [`Layer::layer`], without the
    /// import.
    pub fn layer<S>(&self, inner: S) -> ClientService<S> {
        ClientService::new(self, inner)
    }

    /// Protects a reqwest client.
    #[cfg(feature = "reqwest")]
    pub fn reqwest(&self, client: ::reqwest::Client) -> crate::reqwest::Client {
        crate::reqwest::Client::new(self, client, true)
    }

    /// Protects a client from `builder` that follows no redirects. Only then does a failure to
    /// connect prove that a request was never sent, so that even a POST is retried after one.
    #[cfg(feature = "reqwest")]
    pub fn reqwest_without_redirects(
        &self,
        builder: ::reqwest::ClientBuilder,
    ) -> ::reqwest::Result<crate::reqwest::Client> {
        let client = builder.redirect(::reqwest::redirect::Policy::none()).build()?;
        Ok(crate::reqwest::Client::new(self, client, false))
    }
}

impl<S> Layer<S> for Client {
    type Service = ClientService<S>;

    fn layer(&self, inner: S) -> ClientService<S> {
        Client::layer(self, inner)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.resource().name()).finish()
    }
}
