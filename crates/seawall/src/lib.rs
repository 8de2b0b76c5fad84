//! Fault tolerance for Rust services, as tower layers.
//!
//! Add one layer to the server and one to each client:
//!
//! ```
//! # #[cfg(all(feature = "stack", feature = "axum"))] {
//! use axum::{Router, routing::get};
//!
//! let wall = seawall::Seawall::new();
//! let ledger = wall.client("ledger");
//! # async fn load_balance() -> std::io::Result<String> { Ok("0".into()) }
//! let balance = async move || -> Result<String, seawall::Error> {
//!     Ok(ledger.run_idempotent(load_balance).await?)
//! };
//!
//! let app: Router = Router::new()
//!     .route("/balance", get(balance).route_layer(wall.guard(["ledger"])))
//!     .layer(wall.server("bank"));
//! # }
//! ```
//!
//! Each pattern is also a layer of its own, in the module and behind the feature of its name. The
//! features `tonic` and `reqwest` add those hosts to the default `hyper` and `axum`.

#![forbid(unsafe_code)]

pub use seawall_core::admit::{AdmitLayer, AdmitService, BackPressureLayer, BackPressureService};
pub use seawall_core::key::{KeyBy, KeyText, Keys, NoKeys};
pub use seawall_core::meter::{Event, StageSnapshot};
pub use seawall_core::protocol::Once;
pub use seawall_core::{
    BoxError, Change, Changes, Degraded, FailureKind, Health, HealthCheck, Network, Outcome,
    PathPattern, Percent, Plain, Pressure, Priority, Problem, QuotaPolicy, Rate, Reason, Registry,
    Rejection, RejectionKind, Report, Resource, ResourceSnapshot, Secret, SettingError, Side,
    Signal, Size, Status, Switch, Tuned, Verdict, find, metrics,
};

#[doc(inline)]
pub use seawall_core::report::report;

/// What a call inherits from the request that is being handled: its deadline and its priority.
///
/// Outbound calls in a handler inherit it by themselves. Wrap a spawned task in
/// [`inherit`](context::inherit) to give it the same.
pub mod context {
    pub use seawall_core::context::{
        Scoped, detach, inherit, priority, time_left, with_priority, within,
    };
}

#[cfg(feature = "admin")]
pub use seawall_admin as admin;
#[cfg(feature = "batch")]
pub use seawall_batch as batch;
#[cfg(feature = "breaker")]
pub use seawall_breaker as breaker;
#[cfg(feature = "bulkhead")]
pub use seawall_bulkhead as bulkhead;
#[cfg(feature = "cache")]
pub use seawall_cache as cache;
#[cfg(feature = "chaos")]
pub use seawall_chaos as chaos;
#[cfg(feature = "check")]
pub use seawall_check as check;
#[cfg(feature = "defer")]
pub use seawall_defer as defer;
#[cfg(feature = "fallback")]
pub use seawall_fallback as fallback;
#[cfg(feature = "guard")]
pub use seawall_guard as guard;
#[cfg(feature = "hedge")]
pub use seawall_hedge as hedge;
#[cfg(feature = "http")]
pub use seawall_http::{self as http, Error, Http};
#[cfg(feature = "isolate")]
pub use seawall_isolate as isolate;
#[cfg(feature = "mark")]
pub use seawall_mark as mark;
#[cfg(feature = "outlier")]
pub use seawall_outlier as outlier;
#[cfg(feature = "probe")]
pub use seawall_probe as probe;
#[cfg(feature = "rate-limit")]
pub use seawall_rate_limit as rate_limit;
#[cfg(feature = "redis")]
pub use seawall_redis as redis;
#[cfg(feature = "reset")]
pub use seawall_reset as reset;
#[cfg(feature = "retry")]
pub use seawall_retry as retry;
#[cfg(feature = "shed")]
pub use seawall_shed as shed;
#[cfg(feature = "sources")]
pub use seawall_sources as sources;
#[cfg(feature = "stack")]
pub use seawall_stack::*;
#[cfg(feature = "switch")]
pub use seawall_switch as switch;
#[cfg(feature = "timeout")]
pub use seawall_timeout as timeout;
#[cfg(feature = "write-behind")]
pub use seawall_write_behind as write_behind;
