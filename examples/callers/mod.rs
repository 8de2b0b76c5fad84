//! How the demos send traffic, and show what it saw.

mod arrivals;
mod seen;

use std::time::Duration;

pub(crate) use arrivals::arrive;
pub(crate) use seen::{Answer, Seen};

/// An answer that takes longer is too slow.
pub(crate) const PATIENCE: Duration = Duration::from_secs(1);
