//! [`Seawall`]: the ready-ordered stacks for servers and clients, and the rules that set them.
//!
//! Applications depend on the `seawall` crate, which re-exports all of this.

#![forbid(unsafe_code)]

mod attached;
mod breakers;
mod cache;
mod client;
mod deferral;
mod degradation;
mod departed;
pub mod document;
mod edition;
mod fork;
mod guard;
mod healing;
mod named;
mod operate;
#[cfg(feature = "reqwest")]
pub mod reqwest;
mod rules;
mod running;
mod server;
mod stage;
mod stand_in;
mod update;
mod wall;
#[cfg(feature = "write-behind")]
mod write_behind;

pub use attached::WeakSeawall;
pub use cache::HttpCache;
pub use client::{Call, CallOr, Client, ClientService, Repeated};
pub use document::Format;
pub use guard::GuardLayer;
#[cfg(feature = "write-behind")]
pub use rules::write_behind::WriteBehindRules;
pub use rules::{
    ClientRules, FileRole, JobRules, RouteRules, Rules, RulesError, ServerRules, ServerTimeout,
    TimeoutRules,
};
pub use server::{ServerLayer, ServerService};
pub use wall::Seawall;
