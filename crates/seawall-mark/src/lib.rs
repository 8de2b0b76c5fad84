//! Marks the keys that keep failing while others succeed, and refuses or diverts them.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::Plain;
//! use seawall_mark::Marks;
//! use tower::{Service, ServiceBuilder};
//!
//! let marks = Marks::new("thumbnails", Default::default(), |&image: &u32| Some(image))?;
//! let mut thumbnails = ServiceBuilder::new()
//!     .layer(marks.layer(Plain::new()))
//!     .service_fn(async |image: u32| if image == 7 { Err("corrupt") } else { Ok(image) });
//!
//! for image in (0..10).cycle().take(100) {
//!     let _ = thumbnails.call(image).await;
//! }
//! assert_eq!(marks.list()[0].key, "7");
//! # Ok(()) }
//! ```
//!
//! It goes outside the breaker, which then hears little of a bad key. An outage marks nothing.

#![forbid(unsafe_code)]

mod divert;
mod evidence;
mod expiring;
mod handle;
mod permit;
mod policy;
mod state;

use std::time::Duration;

use seawall_core::key::KeyBy;
use seawall_core::{SettingError, settings};

pub use divert::{DivertFuture, DivertLayer, DivertService};
pub use handle::{Mark, MarkLayer, Marks};
pub use permit::MarkPermit;

settings! {
    /// The settings of [`Marks`].
    pub struct MarkSettings {
        /// What is marked. It must name the data that fails, or one bad body would shut a whole
        /// route. A stack demands it. A layer alone has its key function, or else the path.
        key: Option<KeyBy> = None,
        /// The fewest failures in a row that mark a key. It takes more while other keys fail too,
        /// or few are called. The default is 5.
        failures: u32 = 5,
        /// How long a key's failures are remembered after its last. The default is 10 min.
        window: Duration = Duration::from_secs(600),
        /// How long a mark lasts. The default is 5 min.
        mark_for: Duration = Duration::from_secs(300),
        /// How many marks are kept, and how many keys with failures. Beyond that, those that end
        /// soonest go. The default is 10,000.
        max_keys: u32 = 10_000,
        /// Marks keys and counts the calls that it would refuse, but refuses and diverts none.
        observe_only: bool = false,
    }
}

seawall_core::shareable!(MarkSettings);

impl MarkSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::require(
            self.failures >= 2,
            "failures",
            "must be at least 2, as one failure cannot tell a bad key from an outage",
        )?;
        SettingError::positive(self.window, "window")?;
        SettingError::positive(self.mark_for, "mark_for")?;
        SettingError::nonzero(self.max_keys, "max_keys")
    }
}
