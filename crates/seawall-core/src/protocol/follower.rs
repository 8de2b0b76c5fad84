//! The part of a layer that stays with a response until its last body frame.

use std::task::{Context, Poll};

use crate::context::Expiry;
use crate::{BoxError, Rejection, Verdict};

/// What kind of body is still to come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One that ends when its data has been sent.
    Finite,
    /// One that may be silent, or go on, for ever: an event stream or a gRPC response.
    OpenEnded,
}

/// An order to abort a body.
#[derive(Debug)]
pub struct Cut {
    /// The error that the body's reader gets.
    pub rejection: Rejection,
    /// The limit that expired.
    pub expiry: Expiry,
}

/// Told what becomes of a response. It is dropped after [`end`](Self::end), or without it if the
/// response is abandoned. Verdicts come as closures, so a layer that needs none pays for none.
pub trait Follower: Unpin {
    /// The head has come and a body follows. Returns whether to stay for the body.
    #[inline]
    fn head(&mut self, _shape: Shape, _verdict: impl Fn() -> Verdict) -> bool {
        true
    }

    /// The body has no frame to give yet.
    #[inline]
    fn poll_idle(&mut self, _cx: &mut Context<'_>) -> Poll<Cut> {
        Poll::Pending
    }

    /// The body gave a frame, and it was not the last.
    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        None
    }

    /// The body is about to give its last frame, or to end without one.
    #[inline]
    fn last_frame(&mut self) -> Option<Cut> {
        None
    }

    /// The body failed with `error`. Returns the error for the reader and the outer layers.
    fn explain(&mut self, error: BoxError) -> BoxError {
        error
    }

    /// The call is over, with a complete response or an error.
    #[inline]
    fn end(&mut self, _verdict: impl Fn() -> Verdict) {}
}

/// For layers that keep nothing once a call is admitted.
impl Follower for () {
    #[inline]
    fn head(&mut self, _: Shape, _: impl Fn() -> Verdict) -> bool {
        false
    }
}
