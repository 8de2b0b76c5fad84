//! Merges many single calls into one bulk call, by size and by longest wait.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_batch::{Batch, BatchSettings};
//! use seawall_core::BoxError;
//!
//! let prices = Batch::keyed("prices", BatchSettings::default())?.function(async |ids: Vec<u32>| {
//!     assert_eq!(ids, [1, 2]); // SELECT id, price FROM items WHERE id IN (1, 2)
//!     Ok::<_, BoxError>([(2, 250), (1, 99)])
//! });
//!
//! let answers = tokio::try_join!(prices.run(1), prices.run(2), prices.run(1))?;
//! assert_eq!(answers, (99, 250, 99));
//! # Ok(()) }
//! ```
//!
//! [`Batch::layer`] does the same over a `Service<Vec<_>>`. Answers find their callers
//! [by key](Batch::keyed) or [in order](Batch::in_order).
//!
//! The bulk call runs in a task of its own, so no caller can hurt the others:
//!
//! - A call that is dropped before the bulk call starts is left out of it. The bulk call is dropped
//!   when all its callers are gone.
//! - It inherits the latest deadline and the highest priority among its callers. To hold each
//!   caller to its own deadline, put a deadline layer outside this one.
//! - Its error reaches every caller, where [`find`](seawall_core::find) gets at it. So does a note
//!   that its answer is degraded. If it panics, they get [`Unanswered::Abandoned`].

#![forbid(unsafe_code)]

mod flush;
mod function;
mod future;
mod handle;
mod matching;
mod round;
mod service;

use std::time::Duration;

use seawall_core::{SettingError, settings};

pub use function::BulkFn;
pub use future::ResponseFuture;
pub use handle::Batch;
pub use matching::{InOrder, Keyed, Matching, Unanswered};
pub use service::{BatchLayer, BatchService};

settings! {
    /// When a batch is sent, and how many calls may wait.
    pub struct BatchSettings {
        /// A batch is sent once this many calls have joined it. The default is 100.
        size: u32 = 100,
        /// A batch is sent this long after its first call at the latest. The default is 5 ms.
        wait: Duration = Duration::from_millis(5),
        /// How many calls may be waiting for an answer, in all batches together. More are refused
        /// as `BulkheadFull`. The default is 10,000.
        queue: u32 = 10_000,
        /// Counts the calls that it would refuse, and refuses none.
        observe_only: bool = false,
    }
}

impl BatchSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::nonzero(self.size, "size")?;
        SettingError::positive(self.wait, "wait")?;
        SettingError::require(self.queue >= self.size, "queue", "must be at least `size`")
    }
}
