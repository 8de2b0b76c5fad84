//! The request bodies that can be replayed and watched without changing their type.

use std::any::Any;

use bytes::Bytes;
use http_body::Body;
use http_body_util::combinators::{BoxBody, UnsyncBoxBody};
use http_body_util::{Empty, Full};
use seawall_core::BoxError;

use super::Relay;

const SUPERSEDED: &str = "a later attempt has taken over the request body";

/// A request body that a client can send again.
///
/// Transports take one fixed body type, so a replayed body must be of that type too. A body that
/// is held in memory is cloned. A stream is passed through a [`Relay`], and rebuilt from it. With
/// neither method, as for hyper's `Incoming`, it is sent once and its upload is not watched.
#[diagnostic::on_unimplemented(
    message = "a Seawall client cannot send a request body of type `{Self}`",
    note = "box the body with `BodyExt::boxed`, or implement `seawall::http::body::RequestBody` for it"
)]
pub trait RequestBody: Body<Data = Bytes, Error: Send> + Unpin + Sized {
    /// A copy, unless this is a stream.
    fn try_clone(&mut self) -> Option<Self> {
        None
    }

    /// How to rebuild this body, if it is a stream with anything left in it.
    fn as_stream(&self) -> Option<Streamed<Self>> {
        None
    }
}

/// How to rebuild a streamed body of type `B`.
pub struct Streamed<B: RequestBody> {
    /// Makes a `B` that gives what the relay gives.
    pub rebuild: fn(Relay<B>) -> B,
    /// Makes an empty `B`.
    pub empty: fn() -> B,
    /// Makes the error that stops an earlier attempt's upload. If there can be none, a request is
    /// not replayed while an earlier attempt is still sending it.
    pub abort: fn() -> Option<B::Error>,
}

macro_rules! in_memory {
    ($($type:ty),*) => {$(
        impl RequestBody for $type {
            #[inline]
            fn try_clone(&mut self) -> Option<Self> {
                Some(self.clone())
            }
        }
    )*};
}

in_memory!(Full<Bytes>, Empty<Bytes>, String);

macro_rules! streamed {
    ([$($generics:tt)*] $type:ty, $abort:expr) => {
        impl<$($generics)*> RequestBody for $type {
            #[inline]
            fn try_clone(&mut self) -> Option<Self> {
                self.is_end_stream().then(Self::default)
            }

            #[inline]
            fn as_stream(&self) -> Option<Streamed<Self>> {
                let streamed = Streamed { rebuild: Self::new, empty: Self::default, abort: $abort };
                (!self.is_end_stream()).then_some(streamed)
            }
        }
    };
}

fn superseded<E: 'static>() -> Option<E> {
    let error: Box<dyn Any> = Box::new(BoxError::from(SUPERSEDED));
    error.downcast().ok().map(|error| *error)
}

streamed!([E: Send + 'static] BoxBody<Bytes, E>, superseded);
streamed!([E: Send + 'static] UnsyncBoxBody<Bytes, E>, superseded);
#[cfg(feature = "axum")]
streamed!([] axum::body::Body, || Some(axum::Error::new(SUPERSEDED)));
#[cfg(feature = "tonic")]
streamed!([] tonic::body::Body, || Some(tonic::Status::cancelled(SUPERSEDED)));

#[cfg(feature = "hyper")]
impl RequestBody for hyper::body::Incoming {}

#[cfg(feature = "reqwest")]
mod of_reqwest {
    use std::pin::Pin;
    use std::task::{Context, Poll, Waker};

    use http_body::Frame;

    use super::*;

    fn ready_frame(body: &mut reqwest::Body) -> Option<reqwest::Result<Frame<Bytes>>> {
        match Pin::new(body).poll_frame(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(frame) => frame,
            Poll::Pending => None,
        }
    }

    struct Superseded;

    impl Body for Superseded {
        type Data = Bytes;
        type Error = &'static str;

        fn poll_frame(
            self: Pin<&mut Self>,
            _: &mut Context<'_>,
        ) -> Poll<Option<Result<Frame<Bytes>, &'static str>>> {
            Poll::Ready(Some(Err(SUPERSEDED)))
        }
    }

    /// A body with `as_bytes` is never wrapped, or reqwest could not follow a 307 with it.
    impl RequestBody for reqwest::Body {
        fn try_clone(&mut self) -> Option<Self> {
            if self.as_bytes().is_none() {
                return self.is_end_stream().then(Self::default);
            }
            // Reading the one frame is the only way to share its bytes without copying them.
            let bytes = ready_frame(self).and_then(|frame| frame.ok()?.into_data().ok());
            let bytes = bytes.unwrap_or_default();
            *self = bytes.clone().into();
            Some(bytes.into())
        }

        fn as_stream(&self) -> Option<Streamed<Self>> {
            // Only reqwest can make its own error, which it does from a body's.
            let abort = || ready_frame(&mut Self::wrap(Superseded))?.err();
            let streamed = Streamed { rebuild: Self::wrap, empty: Self::default, abort };
            (self.as_bytes().is_none() && !self.is_end_stream()).then_some(streamed)
        }
    }
}
