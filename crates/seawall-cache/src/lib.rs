//! A bounded cache that gives stale answers when it must, and coalescing of identical calls.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_cache::{Cache, CacheSettings};
//! use seawall_core::Registry;
//!
//! let prices = Cache::new(&Registry::new(), "prices", CacheSettings::default())?;
//!
//! assert_eq!(prices.get("tea", || async { Ok::<_, &str>(3) }).await?, 3);
//! // By default each call goes to the source, and the last good value answers if that fails.
//! assert_eq!(prices.get("tea", || async { Err("no connection") }).await?, 3);
//! # Ok(()) }
//! ```
//!
//! A [`Cache`] coalesces its own misses, so that an invalidation also reaches the calls in flight.
//! [`Coalesce`] is that part alone, and keeps nothing.
#![forbid(unsafe_code)]

mod booking;
mod cache;
mod call;
mod coalesce;
mod engine;
mod fetch;
mod flights;
mod following;
mod future;
mod landing;
mod life;
mod passenger;
mod refresh;
mod service;
mod settings;
mod store;
mod tuning;
mod underway;

use std::hash::Hash;

pub use cache::Cache;
pub use coalesce::Coalesce;
pub use future::ResponseFuture;
pub use service::{CacheLayer, CacheService};
pub use settings::{CacheSettings, CoalesceSettings, Scope};

/// What a cache's keys must be.
pub trait Key: Hash + Eq + Clone + Send + Sync + 'static {}

impl<K: Hash + Eq + Clone + Send + Sync + 'static> Key for K {}

/// What a cache's values must be. Each read clones one, so put a large value in an `Arc`.
pub trait Value: Clone + Send + Sync + 'static {}

impl<V: Clone + Send + Sync + 'static> Value for V {}
