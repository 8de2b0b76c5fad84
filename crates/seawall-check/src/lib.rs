//! Refuses invalid requests before anything expensive runs, as a tower layer.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_check::{Check, Invalid};
//! use tower::{Service, ServiceBuilder};
//!
//! let check = Check::new("orders", Default::default(), |&quantity: &u32| {
//!     Invalid::unless(quantity <= 99, "quantity", "must be at most 99")
//! })?;
//! let mut orders = ServiceBuilder::new()
//!     .layer(check.layer())
//!     .service_fn(async |quantity: u32| Ok::<_, std::io::Error>(quantity));
//!
//! assert_eq!(orders.call(3).await?, 3);
//! let refused = orders.call(500).await.unwrap_err().to_string();
//! assert_eq!(refused, "orders: the request is invalid; quantity: must be at most 99");
//! # Ok(()) }
//! ```
//!
//! A refusal is the caller's error: no breaker counts it, and nothing retries it or stands in for
//! it. `seawall-http` checks the size and type of HTTP bodies.

#![forbid(unsafe_code)]

mod async_check;
mod async_service;
mod check;
mod invalid;

use seawall_core::{SettingError, settings};

pub use async_check::AsyncCheck;
pub use async_service::{AsyncCheckFuture, AsyncCheckLayer, AsyncCheckService};
pub use check::{Check, CheckLayer};
pub use invalid::Invalid;

settings! {
    /// The settings of a [`Check`] or an [`AsyncCheck`].
    pub struct CheckSettings {
        /// Counts the requests that it would refuse, and refuses none.
        observe_only: bool = false,
    }
}

impl CheckSettings {
    /// Checks that the settings can work, as all do.
    pub fn validate(&self) -> Result<(), SettingError> {
        Ok(())
    }
}
