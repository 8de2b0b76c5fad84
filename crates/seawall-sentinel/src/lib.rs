//! Turns Sentinel's flow, degrade, system, parameter and authority rules into Seawall's.
//!
//! ```
//! use seawall_sentinel::{Options, RuleFile, import};
//!
//! let file = RuleFile::read("flow.json", br#"[{ "resource": "GET:/items", "count": 20 }]"#)?;
//! let imported = import(&[file], &Options::default());
//! assert!(imported.rules.server["app"].route.contains_key("GET /items"));
//! assert!(imported.report.entries[0].is_exact());
//! # Ok::<(), seawall_sentinel::FileError>(())
//! ```
//!
//! Whatever has no exact equivalent is in the [`Report`].

#![forbid(unsafe_code)]

mod authority;
mod degrade;
mod draft;
mod fields;
mod file;
mod flow;
mod import;
mod kind;
mod limit;
mod overlap;
mod param;
mod place;
mod report;
mod stages;
mod system;

pub use file::{FileError, LARGEST_FILE, RuleFile};
pub use import::{Imported, Options, import};
pub use kind::Kind;
pub use report::{Entry, Note, Report};
