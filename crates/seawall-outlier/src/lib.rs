//! Takes the failing instances of a dependency out of use for a while, but never more than a set
//! share of them.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::Plain;
//! use seawall_outlier::{OutlierSettings, Outliers};
//! use tower::balance::p2c::Balance;
//! use tower::discover::ServiceList;
//! use tower::load::Constant;
//! use tower::{ServiceExt, service_fn};
//!
//! let replica = |works| service_fn(move |()| async move { if works { Ok(()) } else { Err("bad") } });
//! let replicas = Constant::new(ServiceList::new([true, false, true].map(replica)), 0);
//!
//! let outliers = Outliers::new("search", OutlierSettings::default())?;
//! let mut search = Balance::new(outliers.discover(replicas, Plain::new()));
//! for _ in 0..200 {
//!     let _ = (&mut search).oneshot(()).await;
//! }
//! assert_eq!(outliers.ejected().len(), 1);
//! # Ok(()) }
//! ```
//!
//! An instance is ejected after failures in a row, or when it fails far more often than the
//! others. It is then not ready, so a balancer passes it over.

#![forbid(unsafe_code)]

mod discover;
mod fleet;
mod history;
mod instance;
mod member;
mod seat;
mod settings;

use std::sync::Arc;

use seawall_core::{Resource, SettingError};

pub use discover::Discovered;
use fleet::Fleet;
pub use instance::{Instance, InstanceCall, InstanceLayer};
pub use member::Member;
pub use settings::OutlierSettings;

/// The instances of one dependency. Clones share them.
#[derive(Clone, Debug)]
pub struct Outliers(Arc<Fleet>);

impl Outliers {
    /// A dependency that reports as `resource`, and has no instances yet.
    pub fn new(
        resource: impl Into<Resource>,
        settings: OutlierSettings,
    ) -> Result<Outliers, SettingError> {
        settings.validate()?;
        Ok(Outliers(Arc::new(Fleet::new(&resource.into(), settings))))
    }

    /// Changes the settings, for all clones and instances. Each instance keeps its history, and
    /// one that is out stays out for its time.
    pub fn update(&self, settings: OutlierSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.set(settings))
    }

    /// The settings in force.
    pub fn settings(&self) -> OutlierSettings {
        self.0.settings()
    }

    /// Watches each service that `discover` finds, as an instance that is named by its key.
    pub fn discover<D: tower::discover::Discover, P>(
        &self,
        discover: D,
        protocol: P,
    ) -> Discovered<D, P> {
        Discovered::new(self.clone(), discover, protocol)
    }

    /// Adds an instance. It counts until its clones, layers and services are all dropped.
    pub fn instance(&self, name: impl Into<Arc<str>>) -> Instance {
        Instance::join(&self.0, name.into())
    }

    /// The names of the instances that are out of use.
    pub fn ejected(&self) -> Vec<Arc<str>> {
        self.0.ejected()
    }
}
