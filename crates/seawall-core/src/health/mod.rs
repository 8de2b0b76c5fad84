//! The health registry: which resources exist, and how each is doing.

mod changes;
mod check;
mod feed;
mod ledger;
mod numbers;
mod registry;
mod resource;
mod signal;
mod snapshot;

use std::borrow::Cow;

pub use changes::{Change, Changes};
pub use check::HealthCheck;
pub use feed::Announcement;
pub use registry::Registry;
pub use resource::Resource;
pub use signal::Signal;
pub use snapshot::ResourceSnapshot;

/// How a resource is doing. Worse is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// Nothing is known to be wrong.
    #[default]
    Healthy,
    /// It is impaired or on trial. Guards let calls through.
    Degraded,
    /// Calls would fail. Guards reject them.
    Down,
}

impl Health {
    /// `healthy`, `degraded` or `down`.
    pub fn name(self) -> &'static str {
        ["healthy", "degraded", "down"][self as usize]
    }
}

/// A resource's health, and why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// How it is doing.
    pub health: Health,
    /// Why. Empty when it is healthy.
    pub reason: Cow<'static, str>,
}

impl Status {
    /// Nothing is wrong.
    pub fn healthy() -> Status {
        Status::default()
    }

    /// Impaired, for `reason`.
    pub fn degraded(reason: impl Into<Cow<'static, str>>) -> Status {
        Status { health: Health::Degraded, reason: reason.into() }
    }

    /// Down, for `reason`.
    pub fn down(reason: impl Into<Cow<'static, str>>) -> Status {
        Status { health: Health::Down, reason: reason.into() }
    }
}

/// Which way a resource faces. A server and a dependency may have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// Something that this program calls.
    Client,
    /// Something that this program serves.
    Server,
}

impl Side {
    /// `client` or `server`.
    pub fn name(self) -> &'static str {
        ["client", "server"][self as usize]
    }
}
