//! Stands between a streamed request body and the transport, to record it or to time it.

use std::mem;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

use super::tape::Reader;
use super::timed::Timed;
use super::{RequestBody, Streamed};

pub(super) type Next<B> = Option<Result<Frame<Bytes>, <B as Body>::Error>>;

/// Polls with this only look whether a body has ended. A relay further in, as when a timeout is
/// outside a retry, must not take them for the transport's.
pub(super) static ONLOOKER: LazyLock<Waker> = LazyLock::new(|| Arc::new(Onlooker).into());

/// `Waker::noop` cannot be told from other wakers for sure.
struct Onlooker;

impl Wake for Onlooker {
    fn wake(self: Arc<Self>) {}
}

/// One attempt's view of a streamed request body of type `B`. [`Streamed`] makes a `B` of it.
pub struct Relay<B: RequestBody>(pub(super) Purpose<B>);

pub(super) enum Purpose<B: RequestBody> {
    Record(Reader<B>),
    Time(Timed<B>),
}

impl<B: RequestBody> Streamed<B> {
    pub(super) fn take(&self, body: &mut B) -> B {
        mem::replace(body, (self.empty)())
    }
}

impl<B: RequestBody> Body for Relay<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<B>> {
        match &mut self.get_mut().0 {
            Purpose::Record(reader) => reader.poll_frame(cx),
            Purpose::Time(timed) => timed.poll_frame(cx),
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Purpose::Record(reader) => reader.is_finished,
            Purpose::Time(timed) => timed.is_finished,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Purpose::Record(reader) => reader.size_hint(),
            Purpose::Time(timed) => timed.source.size_hint(),
        }
    }
}

pub(super) fn add_to_hint(hint: SizeHint, bytes: usize) -> SizeHint {
    let mut sum = SizeHint::new();
    sum.set_lower(hint.lower().saturating_add(bytes as u64));
    if let Some(upper) = hint.upper() {
        sum.set_upper(upper.saturating_add(bytes as u64));
    }
    sum
}
