//! The bodies that the layers put around a response, and what they need of a request's.

mod followed;
mod peeked;
mod relay;
mod request;
mod reused;
mod tape;
mod timed;
mod upload;

pub use followed::Followed;
pub use peeked::Peeked;
pub use relay::Relay;
pub use request::{RequestBody, Streamed};
pub use reused::Reused;
pub(crate) use tape::Recording;
pub use upload::BodyUpload;
