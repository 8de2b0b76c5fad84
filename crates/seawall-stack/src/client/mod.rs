//! The stack for calls to one dependency.

mod breakers;
mod call;
mod stages;

use std::error::Error;
use std::future::Future;
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use seawall_breaker::Breaker;
use seawall_chaos::Chaos;
use seawall_core::{BoxError, PathPattern, Registry, Resource, SettingError, Verdict};
use seawall_fallback::{Cause, FallbackService};
use seawall_http::status::GrpcStatus;
use seawall_http::{Answer, GrpcStatusLayer, Http, HttpKeys};
use seawall_mark::Marks;
use seawall_probe::Probing;
use seawall_rate_limit::{RateLimit, Sharing};
use tower_layer::Layer;

use crate::cache::{CacheStage, Cached};
use crate::stand_in::StandIn;
use crate::{ClientRules, HttpCache};
pub use call::{Call, CallOr};
use stages::{Staged, Stages};

/// The service that a [`Client`] makes of `S`, such as `ClientService<tonic::transport::Channel>`.
pub type ClientService<S> =
    GrpcStatus<FallbackService<StandIn, Http, Cached<Staged<Http, HttpKeys, S>>>>;

/// The protection of calls to one dependency: fallback, cache, deadline, retry, hedge, switch,
/// marks, probe, breaker, throttle, rate limit, shed, bulkhead, attempt timeout, chaos.
/// See [`Seawall::client`](crate::Seawall::client).
///
/// It is a layer for HTTP and gRPC clients, and it can [`run`](Self::run) any async function.
/// The methods that take `self` change only this handle. All handles of a name share their state.
#[derive(Clone, Debug)]
pub struct Client {
    stages: Arc<Stages>,
    protocol: Http,
    idempotent: Vec<PathPattern>,
    stand_in: StandIn,
}

impl Client {
    pub(crate) fn new(
        registry: &Registry,
        name: &str,
        rules: &ClientRules,
        sharing: Option<&Sharing>,
        stand_in: StandIn,
        chaos: Option<Chaos<()>>,
    ) -> Result<Client, SettingError> {
        let stages = Stages::new(registry, name, rules, sharing, chaos)?;
        if rules.critical {
            stages.resource.set_critical(true);
        }
        let idempotent = rules.idempotent.clone();
        Ok(Client { stages: stages.into(), protocol: Http::new(), idempotent, stand_in })
    }

    /// Declares that the service is unready while this dependency is down, for all handles.
    pub fn critical(self) -> Client {
        self.resource().set_critical(true);
        self
    }

    /// Declares requests to `paths` safe to repeat, such as `/shop.Stock/Get` or `/search/*`.
    #[must_use]
    pub fn idempotent(mut self, paths: impl IntoIterator<Item: Into<PathPattern>>) -> Client {
        self.idempotent.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Says what a failure is. See [`Http::classify`].
    #[must_use]
    pub fn classify(
        self,
        classify: impl Fn(Answer<'_>) -> Option<Verdict> + Send + Sync + 'static,
    ) -> Client {
        Client { protocol: self.protocol.classify(classify), ..self }
    }

    /// Says what a transport's error means. See [`Http::classify_errors`].
    #[must_use]
    pub fn classify_errors(
        self,
        classify: impl Fn(&(dyn Error + 'static)) -> Option<Verdict> + Send + Sync + 'static,
    ) -> Client {
        Client { protocol: self.protocol.classify_errors(classify), ..self }
    }

    /// Answers HTTP requests that fail or are rejected with a copy of `response`. One that says
    /// success answers only reads, as a write would pass for having been made.
    #[must_use]
    pub fn fallback(self, response: Response<impl Into<Bytes>>) -> Client {
        let response = response.map(Into::<Bytes>::into);
        let is_for_reads = response.status().is_success();
        let function = move |_: Cause<'_>| std::future::ready(Ok(response.clone()));
        Client { stand_in: self.stand_in.with(is_for_reads, function), ..self }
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
        Client { stand_in: self.stand_in.with(false, function), ..self }
    }

    /// The dependency's entry in the health registry.
    pub fn resource(&self) -> &Resource {
        &self.stages.resource
    }

    /// The breaker, unless the rules turn it off or keep one for each key.
    pub fn breaker(&self) -> Option<&Breaker> {
        self.stages.breakers.single()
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
        self.stages.probe.start(check)
    }

    /// The marked keys, if the rules turn marking on: to list, set or clear them.
    pub fn marks(&self) -> Option<&Marks> {
        self.stages.marks.as_ref()
    }

    /// The cache, if the rules have one, or the coalescing.
    pub fn cache(&self) -> Option<&HttpCache> {
        self.stages.cache.as_ref()
    }

    /// The rate limits, if the rules have any.
    pub fn rate_limit(&self) -> Option<&RateLimit<()>> {
        self.stages.rate_limit.as_ref()
    }

    /// Protects `inner`, a tonic channel or a hyper client. This is [`Layer::layer`], without the
    /// import.
    pub fn layer<S>(&self, inner: S) -> ClientService<S> {
        let replay = self.protocol.clone().idempotent(self.idempotent.iter().cloned());
        let mut admit = self.protocol.clone();
        if self.stages.rate_limit.is_some() {
            admit = admit.reading_quotas();
        }
        let keys = self.stages.keys.clone();
        let staged = self.stages.around(inner, &self.protocol, (replay, admit), keys);
        let fallback = self.stages.fallback.with(self.stand_in.clone());
        let cache = match self.cache() {
            Some(cache) => cache.for_transport(self.protocol.clone()).within(self.stages.total),
            None => CacheStage::off(self.protocol.clone()),
        };
        (GrpcStatusLayer, fallback.layer(self.protocol.clone()), cache).layer(staged)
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
