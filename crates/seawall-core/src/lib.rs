//! What every Seawall layer shares.
//!
//! Applications meet the [`Registry`], the [`Rejection`], the [`context`] and the per-call
//! [`report()`]. The public modules beyond those are the parts that a pattern is built from.

#![forbid(unsafe_code)]

pub mod admit;
pub mod backoff;
pub mod budget;
pub mod context;
pub mod degraded;
pub mod dispatch;
mod error;
pub mod gate;
pub mod headcount;
mod health;
mod histogram;
pub mod key;
pub mod key_map;
pub mod latency;
pub mod live;
#[doc(hidden)]
pub mod local;
pub mod meter;
#[doc(hidden)]
pub mod names;
mod network;
mod path;
mod path_index;
mod priority;
mod problem;
pub mod protocol;
mod publisher;
mod readings;
mod reason;
mod redact;
mod rejection;
pub mod report;
pub mod request_scope;
pub mod settings;
pub mod shared;
mod spelling;
#[doc(hidden)]
pub mod spread;
mod strain;
pub mod switch;
mod sync;
pub mod time;
mod timer;
pub mod traffic;
pub mod turn;
mod verdict;

pub use degraded::Degraded;
pub use error::{BoxError, CallerFault, SharedError, chain, find};
pub use health::{
    Announcement, Change, Changes, Health, HealthCheck, Registry, Resource, ResourceSnapshot, Side,
    Signal, Status,
};
pub use histogram::LatencyCounts;
pub use metrics;
pub use network::{Network, NetworkSet};
pub use path::{PathPattern, Precision};
pub use path_index::{PathIndex, Places};
pub use priority::{Pressure, Prioritize, Priority};
pub use problem::Problem;
pub use protocol::Plain;
pub use readings::Readings;
pub use reason::Reason;
pub use redact::redact;
pub use rejection::{QuotaPolicy, Rejection, RejectionKind};
pub use report::{Report, report};
pub use settings::{Percent, Rate, Secret, SettingError, Size, Tuned};
pub use spelling::normal_path;
pub use strain::Strain;
pub use switch::Switch;
pub use verdict::{FailureKind, Outcome, Verdict};
