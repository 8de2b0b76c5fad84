//! Rate limits for all calls, for each key, or for a whole cluster, and access lists.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::{BoxError, Plain, Rate};
//! use seawall_rate_limit::{RateLimit, RateLimitSettings};
//! use tower::{Service, ServiceBuilder};
//!
//! let limit = RateLimit::new("sms", [RateLimitSettings::new(Rate::per_minute(5)).burst(1)])?;
//! let mut service = ServiceBuilder::new()
//!     .layer(limit.layer(Plain::new()))
//!     .service_fn(|text: &'static str| async move { Ok::<_, BoxError>(text.len()) });
//!
//! assert!(service.call("hello").await.is_ok());
//! assert!(service.call("again").await.is_err());
//! # Ok(()) }
//! ```
//!
//! A rate limit enforces a quota that you state, whatever the load. [`Algorithm`] has the bound
//! that each kind keeps. With a [`Store`], several processes share one quota.

#![forbid(unsafe_code)]

mod access;
mod admission;
mod charge;
mod claim;
mod claims;
mod costed;
mod entry;
mod handle;
mod key_quota;
mod ledger;
mod likeness;
mod limit;
mod limits;
mod permit;
mod quota;
mod quota_cell;
mod scope;
mod settings;
mod shared;
mod spelling;
mod update;
mod usage;
mod waiting;

pub use access::{AccessLayer, AccessList, AccessSettings};
pub use charge::{Charge, ChargeHook, ChargeKind};
pub use costed::Costed;
pub use handle::{RateLimit, RateLimitLayer};
pub use key_quota::KeyQuota;
pub use permit::RatePermit;
pub use quota::Quota;
pub use settings::{Algorithm, MissingKey, Override, RateLimitSettings};
pub use shared::{Grant, LeaseRequest, OnFailure, Sharing, SharingSettings, Store};
pub use waiting::RateWait;
