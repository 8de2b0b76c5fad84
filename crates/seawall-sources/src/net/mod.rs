//! What the sources on a network have in common.

#[cfg(feature = "_dialer")]
pub(crate) mod address;
#[cfg(feature = "_dialer")]
mod connector;
#[cfg(feature = "_dialer")]
pub(crate) mod dialer;
#[cfg(feature = "_http")]
pub(crate) mod http;
#[cfg(any(feature = "nacos", feature = "redis", feature = "zookeeper"))]
pub(crate) mod slot;
pub(crate) mod tls;
