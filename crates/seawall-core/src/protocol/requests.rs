//! What timeouts and retries need to know of a request.

use std::task::{Context, Poll};
use std::time::Duration;

use super::Protocol;
use crate::time::Tick;
use crate::{Priority, Verdict};

/// Reads and writes the deadline and the priority that a request carries.
pub trait Deadlines<Req> {
    /// How long the request's sender says it will wait.
    #[inline]
    fn announced(&self, _request: &Req) -> Option<Duration> {
        None
    }

    /// How much sooner than `announced` a server must give up for its answer to count.
    #[inline]
    fn answer_margin(&self, _request: &Req, _announced: Duration) -> Duration {
        Duration::ZERO
    }

    /// A limit that this program set on this one request. It replaces the layer's `total`.
    #[inline]
    fn own_total(&self, _request: &Req) -> Option<Duration> {
        None
    }

    /// Tells the next hop how much time is `left`.
    #[inline]
    fn stamp(&self, _request: &mut Req, _left: Duration) {}

    /// Tells the next hop how much the request matters.
    #[inline]
    fn stamp_priority(&self, _request: &mut Req, _priority: Priority) {}
}

/// Watches a request's body being sent.
pub trait Uploads<Req> {
    /// The view of one upload.
    type Upload: Upload + Unpin;

    /// Starts to watch, unless there is nothing worth watching.
    fn watch(&self, request: &mut Req) -> Option<Self::Upload>;
}

/// The view of one upload.
pub trait Upload {
    /// How far it has got.
    fn progress(&self) -> Progress;
}

impl Upload for std::convert::Infallible {
    fn progress(&self) -> Progress {
        match *self {}
    }
}

/// How far an upload has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Who is waiting for whom.
    pub state: UploadState,
    /// When the state last changed or a frame last moved. [`Tick::ZERO`] if unknown.
    pub at: Tick,
    /// How many bytes may still be moving out of our sight, in the transport's buffers.
    pub unseen: u64,
    /// Whether the body may be silent for ever.
    pub open_ended: bool,
}

/// Who is waiting for whom in an upload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UploadState {
    /// The transport has read no more than one frame of the body, or all of it.
    #[default]
    AtRest,
    /// The transport has read some, and is not asking for more.
    AwaitingReader,
    /// The transport wants more than the body has yet.
    AwaitingSource,
    /// The body gave an error.
    SourceFailed,
}

/// Sends a request more than once.
pub trait Replay<Req, Res>: Protocol<Res> {
    /// What is kept of a request.
    type Kept;
    /// A response of which the first frame may have been read ahead.
    type Peeked;

    /// Whether doing the request twice is the same as doing it once.
    fn is_idempotent(&self, request: &Req) -> bool;

    /// Keeps the request, with up to `cap` bytes of a streamed body.
    fn keep(&self, request: &mut Req, cap: u64) -> Option<Self::Kept>;

    /// Whether [`again`](Self::again) would succeed now.
    fn can_replay(&self, _kept: &Self::Kept) -> bool {
        true
    }

    /// Whether [`again`](Self::again) would succeed now, and leave unharmed an earlier attempt that
    /// is still running. A hedge needs that.
    fn can_overlap(&self, _kept: &Self::Kept) -> bool {
        false
    }

    /// The request again, after `previous` attempts, unless its body can no longer be replayed.
    fn again(&self, kept: &mut Self::Kept, previous: u32) -> Option<Req>;

    /// Prepares a response for [`poll_verdict`](Self::poll_verdict). Only if `look_ahead` is set
    /// may that read from the body.
    fn peekable(&self, response: Res, look_ahead: bool) -> Self::Peeked;

    /// What the response says before anything of it must be handed to the caller.
    fn poll_verdict(&self, response: &mut Self::Peeked, cx: &mut Context<'_>) -> Poll<Verdict>;
}
