//! The request bodies that can be made again from stored bytes.

use bytes::Bytes;
use http_body_util::combinators::{BoxBody, UnsyncBoxBody};
use http_body_util::{BodyExt, Empty, Full};
use seawall_core::BoxError;

use crate::body::RequestBody;

/// A request body that a queued write can be delivered with.
#[diagnostic::on_unimplemented(
    note = "box the body with `BodyExt::boxed`, or implement `seawall::http::StoredBody` for it"
)]
pub trait StoredBody: RequestBody<Error: Into<BoxError>> + Send + 'static {
    /// A body of `bytes`, if this type can hold them.
    fn from_stored(bytes: Bytes) -> Option<Self>;
}

macro_rules! stored {
    ([$($generics:tt)*] $type:ty, |$bytes:ident| $body:expr) => {
        impl<$($generics)*> StoredBody for $type {
            fn from_stored($bytes: Bytes) -> Option<Self> {
                $body
            }
        }
    };
}

stored!([] Full<Bytes>, |bytes| Some(Full::new(bytes)));
stored!([] Empty<Bytes>, |bytes| bytes.is_empty().then(Empty::new));
stored!([] String, |bytes| String::from_utf8(bytes.into()).ok());
stored!([E: Into<BoxError> + Send + 'static] BoxBody<Bytes, E>, |bytes| {
    Some(Full::new(bytes).map_err(|never| match never {}).boxed())
});
stored!([E: Into<BoxError> + Send + 'static] UnsyncBoxBody<Bytes, E>, |bytes| {
    Some(Full::new(bytes).map_err(|never| match never {}).boxed_unsync())
});
#[cfg(feature = "axum")]
stored!([] axum::body::Body, |bytes| Some(bytes.into()));
#[cfg(feature = "reqwest")]
stored!([] reqwest::Body, |bytes| Some(bytes.into()));
#[cfg(feature = "tonic")]
stored!([] tonic::body::Body, |bytes| Some(Self::new(Full::new(bytes))));
