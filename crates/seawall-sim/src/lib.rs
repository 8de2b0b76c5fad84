//! Seeded overload scenarios on virtual time, over real tower layers.
//!
//! ```
//! use seawall_sim::Scenario;
//! use std::time::Duration;
//!
//! let surge = Scenario::calm().load(3.0).lasting(Duration::from_secs(3));
//! let protected = surge.run(1, |backend| seawall::Seawall::new().server("api").layer(backend));
//! let bare = surge.run(1, |backend| backend);
//! assert!(protected.judged().goodput() > 0.9 && bare.judged().goodput() < 0.1);
//! ```
//!
//! The backend has workers and an unbounded first-in, first-out queue. Work that is queued gets
//! done even if its caller has left. Arrivals are Poisson and open-loop, and callers give up after
//! a time that they do not announce.

#![forbid(unsafe_code)]

mod backend;
mod callers;
mod calls;
mod parallel;
mod results;
mod scenario;

pub use backend::Backend;
pub use parallel::in_parallel;
pub use results::{Answer, Results, Tally};
pub use scenario::{Scenario, Stage};

/// The body of every request and response.
pub type Body = http_body_util::Empty<bytes::Bytes>;

/// The path of a scenario's critical requests. The others go to `/`.
pub const CRITICAL_PATH: &str = "/critical";
