use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::RwLock;
use seawall_core::{Registry, SettingError, Side};
use seawall_defer::{Defer, DeferSettings, Scheduler};
use seawall_guard::Guard;
use seawall_http::HealthEndpoints;
use seawall_rate_limit::Sharing;

use crate::{Client, GuardLayer, Rules, RulesError, ServerLayer};

/// One service's protection: a health registry, the rules, and the named stacks made from them.
///
/// Clones are the same. A name always stands for the same state, however often it is asked for.
/// Names are never forgotten and become metric labels, so they must not come from requests.
#[derive(Clone, Debug, Default)]
pub struct Seawall(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    registry: Registry,
    rules: Rules,
    sharing: Option<Sharing>,
    clients: Named<Client>,
    servers: Named<ServerLayer>,
    scheduler: std::sync::OnceLock<Scheduler>,
}

#[derive(Debug)]
struct Named<T>(RwLock<HashMap<String, T>>);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Named(RwLock::default())
    }
}

impl<T: Clone> Named<T> {
    fn get(&self, name: &str, build: impl FnOnce() -> Result<T, SettingError>) -> T {
        if let Some(stack) = self.0.read().get(name) {
            return stack.clone();
        }
        let build = || build().expect("the rules were validated when they were loaded");
        self.0.write().entry(name.into()).or_insert_with(build).clone()
    }
}

impl Seawall {
    /// Protection with every setting at its default. This needs no running runtime.
    pub fn new() -> Seawall {
        Seawall::default()
    }

    /// Protection by `rules`.
    pub fn from_rules(rules: Rules) -> Result<Seawall, RulesError> {
        rules.validate()?;
        let registry = Registry::new();
        let sharing = rules.sharing(&registry)?;
        Ok(Seawall(Arc::new(Inner { registry, rules, sharing, ..Inner::default() })))
    }

    /// Protection by the rules in the TOML `text`.
    pub fn from_toml(text: impl AsRef<str>) -> Result<Seawall, RulesError> {
        Seawall::from_rules(Rules::from_toml(text.as_ref())?)
    }

    /// Protection by the rules in the TOML file at `path`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Seawall, RulesError> {
        Seawall::from_rules(Rules::from_file(path.as_ref())?)
    }

    /// The health of every resource.
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// The layer for the axum, tonic or hyper server called `name`.
    pub fn server(&self, name: &str) -> ServerLayer {
        let Inner { registry, rules, sharing, servers, .. } = &*self.0;
        servers.get(name, || {
            ServerLayer::new(
                registry.server(name),
                &rules.server.get(name).cloned().unwrap_or_default(),
                sharing.as_ref(),
            )
        })
    }

    /// The protection of calls to the dependency called `name`.
    pub fn client(&self, name: &str) -> Client {
        let Inner { registry, rules, sharing, clients, .. } = &*self.0;
        clients.get(name, || {
            Client::new(
                registry.resource(name),
                &rules.client.get(name).cloned().unwrap_or_default(),
                sharing.as_ref(),
            )
        })
    }

    /// A layer that answers 503 at once while any of the dependencies in `names` is down.
    pub fn guard(&self, names: impl IntoIterator<Item: AsRef<str>>) -> GuardLayer {
        GuardLayer::new(Guard::all(self.registry(), names))
    }

    /// A layer that answers 503 at once while every one of the dependencies in `names` is down.
    pub fn guard_any(&self, names: impl IntoIterator<Item: AsRef<str>>) -> GuardLayer {
        GuardLayer::new(Guard::any(self.registry(), names))
    }

    /// The deferral called `name`, whose layer holds calls back while a server is under high
    /// pressure or a dependency that `settings` names is down.
    pub fn defer(&self, name: &str, settings: DeferSettings) -> Result<Defer, SettingError> {
        Defer::new(self.registry(), name, settings)
    }

    /// The scheduler for routine jobs, which give way to this service's traffic. They run for as
    /// long as this `Seawall` or a handle to the scheduler is kept.
    pub fn scheduler(&self) -> Scheduler {
        self.0.scheduler.get_or_init(|| Scheduler::new(self.registry())).clone()
    }

    /// `/livez` and `/readyz`.
    pub fn health(&self) -> HealthEndpoints {
        HealthEndpoints::new(self.registry())
    }

    /// gRPC's health service.
    #[cfg(feature = "tonic")]
    pub fn grpc_health(&self) -> seawall_http::GrpcHealth {
        seawall_http::GrpcHealth::new(self.registry())
    }

    /// The tables in the rules that no stack has been built from, such as `client.metdata`. Once
    /// a program has started up, these are most likely misspelt.
    pub fn unused_rules(&self) -> Vec<String> {
        let Inner { rules, clients, servers, .. } = &*self.0;
        let (clients, servers) = (clients.0.read(), servers.0.read());
        let label = |side: Side| move |name| format!("{}.{name}", side.name());
        let unused_clients = rules.client.keys().filter(|name| !clients.contains_key(*name));
        let unused_servers = rules.server.keys().filter(|name| !servers.contains_key(*name));
        unused_clients
            .map(label(Side::Client))
            .chain(unused_servers.map(label(Side::Server)))
            .collect()
    }
}
