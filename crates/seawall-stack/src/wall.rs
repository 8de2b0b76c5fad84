use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::{Mutex, ReentrantMutex};
use seawall_core::Registry;
use seawall_guard::Guard;
use seawall_http::HealthEndpoints;

use crate::departed::Departed;
use crate::edition::Edition;
use crate::named::Named;
use crate::{GuardLayer, Rules, RulesError};

/// One service's protection: a health registry, the rules, and the named stacks made from them.
///
/// Clones are the same. A name always stands for the same state, however often it is asked for.
/// The program's names are never forgotten and become metric labels, so they must not come from requests.
#[derive(Clone, Debug, Default)]
pub struct Seawall(pub(crate) Arc<Inner>, pub(crate) Arc<Queues>);

/// Keeps the write-behind queues open. Stacks hold only the [`Inner`], as a queue may drain through
/// one, and neither would then ever be dropped.
pub(crate) type Queues = Mutex<Vec<Box<dyn Any + Send + Sync>>>;

#[derive(Debug, Default)]
pub(crate) struct Inner {
    registry: Registry,
    pub(crate) edition: ArcSwap<Edition>,
    /// Held while the rules change, or a handle is built from them. Whoever hears of a change may
    /// ask for a handle.
    pub(crate) changing: ReentrantMutex<()>,
    pub(crate) named: Named,
    pub(crate) departed: Departed,
    pub(crate) attached: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Seawall {
    /// Protection with every setting at its default. This needs no running runtime.
    pub fn new() -> Seawall {
        Seawall::default()
    }

    /// Protection by `rules`.
    pub fn from_rules(rules: Rules) -> Result<Seawall, RulesError> {
        rules.validate()?;
        Seawall::from_valid(rules)
    }

    fn from_valid(rules: Rules) -> Result<Seawall, RulesError> {
        let wall = Seawall::new();
        wall.adopt(rules).map(|()| wall)
    }

    /// Protection by the rules in the TOML `text`.
    pub fn from_toml(text: impl AsRef<str>) -> Result<Seawall, RulesError> {
        Seawall::from_valid(Rules::from_toml(text.as_ref())?)
    }

    /// Protection by the rules in the file at `path`, as [`Rules::from_file`] reads them.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Seawall, RulesError> {
        Seawall::from_valid(Rules::from_file(path)?)
    }

    /// The health of every resource.
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// A layer that answers 503 at once while any of the dependencies in `names` is down.
    pub fn guard(&self, names: impl IntoIterator<Item: AsRef<str>>) -> GuardLayer {
        GuardLayer::new(Guard::all(self.registry(), names))
    }

    /// A layer that answers 503 at once while every one of the dependencies in `names` is down.
    pub fn guard_any(&self, names: impl IntoIterator<Item: AsRef<str>>) -> GuardLayer {
        GuardLayer::new(Guard::any(self.registry(), names))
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
}
