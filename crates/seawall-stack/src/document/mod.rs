//! Rules as text: reading it, editing it, and showing it without its secrets.

#![cfg_attr(not(feature = "conceal"), expect(dead_code, reason = "only concealing reads comments"))]

#[cfg(feature = "conceal")]
mod conceal;
mod defaults;
mod edit;
mod error;
mod explain;
mod format;
#[cfg(feature = "conceal")]
mod hidden;
mod limits;
mod load;
mod place;
mod read;
pub(crate) mod render;
mod secrets;
mod settle;
mod splice;
mod syntax;
mod tree;

#[cfg(feature = "conceal")]
pub use conceal::{conceal, reveal};
pub use edit::{Scalar, set};
pub use error::RulesError;
pub use format::Format;
pub use limits::LARGEST;
pub use load::{decode, require_content};
