//! Notes how a streamed request body moves, for a timeout.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::task::{Context, Poll};

use seawall_core::protocol::{Progress, UploadState};
use seawall_core::time::Tick;

use super::relay::{Next, ONLOOKER, Purpose};
use super::{Relay, RequestBody, Streamed};

/// How much a transport and the kernel may buffer of what they have taken from us.
const TRANSPORT_BUFFERS: u64 = 4 << 20;

/// A [`Progress`] that only the body writes. The state goes last, so none is read with a time
/// from before it.
#[derive(Default)]
pub(super) struct Notes {
    state: AtomicU8,
    at: AtomicU64,
    unseen: AtomicU64,
    open_ended: bool,
}

impl Notes {
    /// Replaces `body` with a relay of it that writes these.
    pub(super) fn start<B: RequestBody>(
        body: &mut B,
        stream: Streamed<B>,
        open_ended: bool,
    ) -> Arc<Notes> {
        let notes = Arc::new(Notes { open_ended, ..Notes::default() });
        let timed = Timed { source: stream.take(body), notes: notes.clone(), is_finished: false };
        *body = (stream.rebuild)(Relay(Purpose::Time(timed)));
        notes
    }

    fn state(&self) -> UploadState {
        use UploadState::*;
        let code = self.state.load(Acquire);
        let moving = [AwaitingReader, AwaitingSource, SourceFailed];
        moving.into_iter().find(|&state| state as u8 == code).unwrap_or(AtRest)
    }

    pub(super) fn progress(&self) -> Progress {
        let state = self.state();
        let (at, unseen) = (Tick(self.at.load(Relaxed)), self.unseen.load(Relaxed));
        Progress { state, at, unseen, open_ended: self.open_ended }
    }
}

/// The body's side of the [`Notes`].
pub(super) struct Timed<B> {
    pub(super) source: B,
    notes: Arc<Notes>,
    pub(super) is_finished: bool,
}

impl<B: RequestBody> Timed<B> {
    pub(super) fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Next<B>> {
        if self.is_finished {
            return Poll::Ready(None);
        }
        let (poll, notes) = (Pin::new(&mut self.source).poll_frame(cx), &*self.notes);
        let state = match &poll {
            Poll::Pending if cx.waker().will_wake(&ONLOOKER) => return poll,
            Poll::Pending => UploadState::AwaitingSource,
            Poll::Ready(Some(Err(_))) => UploadState::SourceFailed,
            Poll::Ready(next) => {
                let data = next.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
                self.is_finished = data.is_none() || self.source.is_end_stream();
                let (before, length) = (notes.unseen.load(Relaxed), data.map_or(0, |it| it.len()));
                let most = TRANSPORT_BUFFERS.max(length as u64).max(before);
                notes.unseen.store((before + length as u64).min(most), Relaxed);
                // The first frame may be the only one, without saying so.
                match self.is_finished || before == 0 {
                    true => UploadState::AtRest,
                    false => UploadState::AwaitingReader,
                }
            }
        };
        if poll.is_ready() || notes.state() != state {
            notes.at.store(Tick::now().0, Relaxed);
            notes.state.store(state as u8, Release);
        }
        poll
    }
}

impl<B> Drop for Timed<B> {
    fn drop(&mut self) {
        if self.notes.state() == UploadState::AwaitingReader {
            self.notes.state.store(UploadState::AtRest as u8, Release);
        }
    }
}
