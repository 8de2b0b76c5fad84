//! Seawall's dashboard, JSON API and Prometheus endpoint.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
//! use seawall_admin::Admin;
//!
//! let wall = seawall_stack::Seawall::new();
//! let admin = Admin::new(&wall).serve(0).await?;
//! println!("The dashboard is at {}", admin.link());
//! # Ok(()) }
//! ```
//!
//! [`Admin::router`] gives the same for an axum app of your own. Either way, only `/livez` and
//! `/readyz` are served without the token.

#![forbid(unsafe_code)]

mod access;
mod admin;
mod api;
mod error;
mod metrics;
mod monitor;
mod page;
mod server;
mod token;

pub use admin::Admin;
pub use server::AdminServer;
