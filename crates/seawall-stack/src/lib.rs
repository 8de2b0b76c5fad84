//! [`Seawall`]: the ready-ordered stacks for servers and clients, and the rules that set them.
//!
//! Applications depend on the `seawall` crate, which re-exports all of this.

#![forbid(unsafe_code)]

mod cache;
mod client;
mod degradation;
mod faults;
mod guard;
mod healing;
mod named;
#[cfg(feature = "reqwest")]
pub mod reqwest;
mod rules;
mod server;
mod stand_in;
mod wall;
#[cfg(feature = "write-behind")]
mod write_behind;

pub use cache::HttpCache;
pub use client::{Call, CallOr, Client, ClientService};
pub use guard::GuardLayer;
#[cfg(feature = "write-behind")]
pub use rules::write_behind::WriteBehindRules;
pub use rules::{ClientRules, Rules, RulesError, ServerRules, ServerTimeout, TimeoutRules};
pub use server::{ServerLayer, ServerService};
pub use wall::Seawall;
