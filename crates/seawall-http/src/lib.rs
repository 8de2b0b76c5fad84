//! What HTTP and gRPC mean to Seawall's layers.
//!
//! [`Http`] is the protocol for services from `http::Request` to `http::Response`. It tells gRPC
//! from plain HTTP by each message's `content-type`. [`RespondLayer`] turns the rejections of the
//! layers inside it into responses, which makes any of them fit a server:
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! use seawall_core::{Rejection, RejectionKind};
//! use seawall_http::RespondLayer;
//! use tower::{Service, ServiceBuilder};
//!
//! let mut server = ServiceBuilder::new().layer(RespondLayer::new()).service_fn(|_| async {
//!     Err::<http::Response<String>, _>(Rejection::new(RejectionKind::RateLimited, "api"))
//! });
//!
//! let Ok(response) = server.call(http::Request::new(())).await;
//! assert_eq!(response.status(), 429);
//! assert_eq!(response.headers()["retry-after"], "1");
//! # }
//! ```

#![forbid(unsafe_code)]

pub mod body;
pub mod check;
mod classify;
mod client_ip;
mod deadline;
mod degraded;
mod error;
mod glance;
pub mod grpc;
mod health;
pub mod inbound;
mod keys;
mod packed;
mod pages;
mod priority;
pub mod probes;
mod protocol;
mod quota;
mod replay;
pub mod respond;
mod reuse;
mod seldom;
pub mod status;
mod writes;

pub use check::{RequestCheck, RequestCheckSettings};
pub use classify::Answer;
pub use client_ip::{ClientIp, ForwardedHeader};
pub use deadline::Total;
pub use degraded::note_degraded;
pub use error::Error;
#[doc(hidden)]
pub use glance::Glance;
#[cfg(feature = "tonic")]
pub use health::GrpcHealth;
pub use health::HealthEndpoints;
pub use inbound::InboundLayer;
pub use keys::HttpKeys;
pub use pages::{PageSet, PageSettings, Pages};
pub use priority::{Head, Priorities, PrioritySettings};
pub use protocol::{Http, Idempotent};
pub use quota::QuotaHeaders;
pub use replay::KeptRequest;
pub use respond::{RespondLayer, RespondSettings};
pub use reuse::{HttpReads, ReadKey, StoredResponse, TransportId};
pub use status::GrpcStatusLayer;
pub use writes::{HttpWrites, StoredBody};
