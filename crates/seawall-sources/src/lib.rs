//! Rules that change while a service runs.
//!
//! [`LiveRules`] keeps a [`Seawall`](seawall_stack::Seawall) in step with a [`Source`], and saves
//! edits to it. An update that is bad, empty or missing leaves the last good rules in force, and
//! makes the resource "rules" degraded.
//!
//! ```
//! use seawall_sources::{LiveRules, Memory};
//! use seawall_stack::Seawall;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let wall = Seawall::new();
//! let live = LiveRules::follow(&wall, Memory::new("client.ads.retry.attempts = 3")).await?;
//!
//! live.save("client.ads.retry = false", &live.current().version).await?;
//! assert_eq!(wall.rules().client["ads"].retry, None);
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]

mod attachment;
#[cfg(feature = "consul")]
mod consul;
mod disk;
mod error;
#[cfg(feature = "file")]
mod file;
mod follower;
mod live;
mod memory;
#[cfg(feature = "nacos")]
mod nacos;
mod named_files;
#[cfg(any(feature = "_dialer", feature = "zookeeper"))]
mod net;
mod options;
mod record;
#[cfg(feature = "redis")]
mod redis;
mod source;
mod task;
mod vetting;
#[cfg(feature = "zookeeper")]
mod zookeeper;

#[cfg(feature = "consul")]
pub use consul::Consul;
pub use error::{FollowError, SaveError};
#[cfg(feature = "file")]
pub use file::File;
pub use live::LiveRules;
pub use memory::Memory;
#[cfg(feature = "nacos")]
pub use nacos::Nacos;
#[cfg(any(feature = "_dialer", feature = "zookeeper"))]
pub use net::tls::Tls;
pub use options::FollowOptions;
pub use record::{Revision, SourceStatus};
#[cfg(feature = "redis")]
pub use redis::Redis;
pub use source::{Content, Origin, Source, Stored};
pub use task::blocking;
#[cfg(feature = "zookeeper")]
pub use zookeeper::ZooKeeper;
