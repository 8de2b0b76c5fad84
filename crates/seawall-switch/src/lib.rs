//! Named switches that step a feature down, at an operator's word or by themselves.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
//! use seawall_core::{BoxError, Registry, Rejection, RejectionKind, find};
//! use seawall_switch::{Mode, Switched};
//! use std::time::Duration;
//! use tower::{Service, ServiceBuilder};
//!
//! let comments = Registry::new().switch("comments");
//! let mut post = ServiceBuilder::new()
//!     .layer(Switched::new(comments.clone()).layer())
//!     .service_fn(|text: &'static str| async move { Ok::<_, BoxError>(text.len()) });
//!
//! comments.set(Mode::Off, Some(Duration::from_secs(60)));
//! let error = post.call("first").await.unwrap_err();
//! assert_eq!(find::<Rejection>(&*error).unwrap().kind(), RejectionKind::SwitchedOff);
//!
//! tokio::time::sleep(Duration::from_secs(60)).await;
//! assert_eq!(post.call("second").await.unwrap(), 6);
//! # }
//! ```
//!
//! [`Switched`] refuses calls while a switch is off, and [`Switch::run`] leaves out a part of an
//! answer. A [`Gray`] sends a share of the calls to a new version, until its switch sends them back.

#![forbid(unsafe_code)]

mod gray;
mod switched;

pub use gray::{Gray, GrayFuture, GrayLayer, GrayService, GraySettings};
pub use seawall_core::switch::{Level, Mode, Switch, SwitchSettings, Switches};
pub use switched::{Switched, SwitchedLayer};
