//! Queues writes durably while a dependency cannot take them, as a tower layer.

#![forbid(unsafe_code)]

pub mod store;

pub use store::{Backlog, Position, Store};
