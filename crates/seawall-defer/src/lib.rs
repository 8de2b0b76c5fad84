//! Work that can wait: it holds back while a server is under high pressure or a dependency that it
//! names is down, and comes back gradually.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::Registry;
//! use seawall_defer::{Job, Scheduler};
//! use std::time::Duration;
//!
//! # async fn reindex(_: u32) -> std::io::Result<()> { Ok(()) }
//! let scheduler = Scheduler::new(&Registry::new());
//! scheduler.add(Job::every("reindex", Duration::from_secs(3600)), async |run| {
//!     for page in 0..100 {
//!         reindex(page).await?;
//!         run.checkpoint().await; // gives way if the service has become busy
//!     }
//!     Ok(())
//! })?;
//! # Ok(()) }
//! ```
//!
//! A [`Scheduler`] runs routine jobs and [audits](Scheduler::audit). A [`Defer`] does the same for
//! calls, as a layer. A shedder refuses low-priority calls, where these keep them for later.

#![forbid(unsafe_code)]

mod audit;
mod job;
mod layer;
mod run;
mod scheduler;
mod valve;

use std::time::Duration;

use seawall_core::{SettingError, settings};

pub use audit::{Audit, AuditReport, AuditRun};
pub use job::{Job, JobState, JobStatus};
pub use layer::{Defer, DeferLayer, DeferWait};
pub use run::Run;
pub use scheduler::Scheduler;

settings! {
    /// When work is deferred, and for how long.
    pub struct DeferSettings {
        /// The dependencies that the work needs. It also waits while any of them is down.
        needs: Vec<String> = Vec::new(),
        /// After this long, the work goes ahead all the same. The default is 15 min.
        longest: Duration = Duration::from_secs(15 * 60),
        /// How many calls of a layer may wait. The default is 1,024.
        queue: u32 = 1024,
        /// Counts the work that it would defer, and defers none.
        observe_only: bool = false,
    }
}

impl DeferSettings {
    /// Adds a dependency that the work needs.
    #[must_use]
    pub fn need(mut self, dependency: impl Into<String>) -> DeferSettings {
        self.needs.push(dependency.into());
        self
    }

    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::positive(self.longest, "longest")
    }
}
