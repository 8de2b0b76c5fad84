//! Stands between a streamed request body and the transport, to record it or to time it.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use seawall_core::protocol::{Progress, UploadState};
use seawall_core::time::Tick;

use super::{RequestBody, Streamed};

/// What keeping a frame costs beyond its bytes, so that a flood of tiny ones is bounded too.
const FRAME_OVERHEAD: u64 = size_of::<Bytes>() as u64;
/// How much a transport and the kernel may buffer of what they have taken from us.
const TRANSPORT_BUFFERS: u64 = 4 << 20;

struct Tape<B: RequestBody> {
    source: B,
    stream: Streamed<B>,
    frames: Vec<Bytes>,
    trailers: Option<HeaderMap>,
    /// How much more may be kept. `None` once the recording is incomplete for good.
    room: Option<u64>,
    ended: bool,
    /// Only the latest reader may read from the source.
    latest_reader: u32,
    reader_is_alive: bool,
    waiting_reader: Option<Waker>,
    /// Kept only for a timeout.
    progress: Option<Progress>,
}

impl<B: RequestBody> Tape<B> {
    fn poll_source(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let poll = Pin::new(&mut self.source).poll_frame(cx);
        let mut length = 0;
        let state = match &poll {
            Poll::Pending => {
                self.waiting_reader = self.room.map(|_| cx.waker().clone());
                UploadState::AwaitingSource
            }
            Poll::Ready(Some(Err(_))) => {
                self.room = None;
                UploadState::SourceFailed
            }
            Poll::Ready(next) => {
                let frame = next.as_ref().and_then(|frame| frame.as_ref().ok());
                let data = frame.and_then(Frame::data_ref);
                length = data.map_or(0, |data| data.len() as u64);
                self.ended = data.is_none() || self.source.is_end_stream();
                self.record(data, frame.and_then(Frame::trailers_ref));
                // A unary gRPC request is one frame, which does not say that it is the last.
                let is_first = self.progress.is_some_and(|progress| progress.unseen == 0);
                if self.ended || is_first {
                    UploadState::AtRest
                } else {
                    UploadState::AwaitingReader
                }
            }
        };
        if let Some(progress) = &mut self.progress
            && (poll.is_ready() || progress.state != state)
        {
            (progress.state, progress.at) = (state, Tick::now());
            progress.unseen =
                (progress.unseen + length).min(TRANSPORT_BUFFERS.max(length).max(progress.unseen));
        }
        poll
    }

    fn record(&mut self, data: Option<&Bytes>, trailers: Option<&HeaderMap>) {
        if let Some(data) = data {
            let overhead = if self.frames.len() < 64 { 0 } else { FRAME_OVERHEAD };
            self.room = self.room.and_then(|room| room.checked_sub(data.len() as u64 + overhead));
        }
        match self.room {
            Some(_) => {
                self.frames.extend(data.cloned());
                self.trailers = trailers.cloned();
            }
            None => self.frames = Vec::new(),
        }
    }

    /// Whether all of the body is kept, so that any number of readers can have it at once.
    fn is_whole(&self) -> bool {
        self.ended && self.room.is_some()
    }

    /// A reader that is still at it must be stoppable, or it would hang or send half a body.
    fn can_replay(&self) -> bool {
        self.room.is_some()
            && (self.ended || !self.reader_is_alive || (self.stream.abort)().is_some())
    }
}

/// Our side of a [`Relay`].
pub(crate) struct Recording<B: RequestBody>(Arc<Mutex<Tape<B>>>);

impl<B: RequestBody> Recording<B> {
    /// Replaces `body` with a relay of it that keeps up to `cap` bytes.
    pub(crate) fn start(body: &mut B, stream: Streamed<B>, cap: u64) -> Self {
        Recording::splice(body, stream, Some(cap), None)
    }

    /// Replaces `body` with a relay of it that keeps nothing, and notes its progress.
    pub(super) fn timed(body: &mut B, stream: Streamed<B>, open_ended: bool) -> Self {
        Recording::splice(body, stream, None, Some(Progress { open_ended, ..Progress::default() }))
    }

    fn splice(
        body: &mut B,
        stream: Streamed<B>,
        room: Option<u64>,
        progress: Option<Progress>,
    ) -> Self {
        let rebuild = stream.rebuild;
        let tape = Arc::new(Mutex::new(Tape {
            source: mem::replace(body, (stream.empty)()),
            stream,
            frames: Vec::new(),
            trailers: None,
            room,
            ended: false,
            latest_reader: 0,
            reader_is_alive: true,
            waiting_reader: None,
            progress,
        }));
        *body = rebuild(Relay { tape: tape.clone(), number: 0, position: 0, finished: false });
        Recording(tape)
    }

    pub(super) fn progress(&self) -> Progress {
        self.0.lock().progress.unwrap_or_default()
    }

    pub(crate) fn can_replay(&self) -> bool {
        self.0.lock().can_replay()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.0.lock().is_whole()
    }

    /// The whole body again. An earlier attempt that is still sending it gets an error.
    pub(crate) fn replay(&self) -> Option<B> {
        let mut tape = self.0.lock();
        tape.can_replay().then_some(())?;
        tape.latest_reader += 1;
        tape.reader_is_alive = true;
        let (number, rebuild) = (tape.latest_reader, tape.stream.rebuild);
        let superseded = tape.waiting_reader.take();
        drop(tape);
        superseded.into_iter().for_each(Waker::wake);
        Some(rebuild(Relay { tape: self.0.clone(), number, position: 0, finished: false }))
    }
}

/// One attempt's view of a streamed request body of type `B`. [`Streamed`] makes a `B` of it.
pub struct Relay<B: RequestBody> {
    tape: Arc<Mutex<Tape<B>>>,
    number: u32,
    /// How many frames it has given.
    position: usize,
    finished: bool,
}

impl<B: RequestBody> Relay<B> {
    fn is_superseded(&self, tape: &Tape<B>) -> bool {
        self.number != tape.latest_reader && !tape.is_whole()
    }
}

impl<B: RequestBody> Body for Relay<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let this = self.get_mut();
        let mut tape = this.tape.lock();
        let poll = if this.finished {
            Poll::Ready(None)
        } else if this.is_superseded(&tape) {
            return (tape.stream.abort)()
                .map_or(Poll::Pending, |error| Poll::Ready(Some(Err(error))));
        } else if let Some(data) = tape.frames.get(this.position) {
            Poll::Ready(Some(Ok(Frame::data(data.clone()))))
        } else if tape.ended {
            Poll::Ready(tape.trailers.clone().map(|trailers| Ok(Frame::trailers(trailers))))
        } else {
            tape.poll_source(cx)
        };
        match &poll {
            Poll::Ready(Some(Ok(frame))) if frame.is_data() => this.position += 1,
            Poll::Ready(Some(Ok(_)) | None) => this.finished = true,
            Poll::Ready(Some(Err(_))) | Poll::Pending => {}
        }
        poll
    }

    fn is_end_stream(&self) -> bool {
        let tape = self.tape.lock();
        let has_all = tape.ended && self.position >= tape.frames.len() && tape.trailers.is_none();
        self.finished || (has_all && !self.is_superseded(&tape))
    }

    fn size_hint(&self) -> SizeHint {
        let tape = self.tape.lock();
        if self.is_superseded(&tape) {
            return SizeHint::new();
        }
        let kept = tape.frames.iter().skip(self.position).map(Bytes::len).sum();
        add_to_hint(tape.source.size_hint(), kept)
    }
}

impl<B: RequestBody> Drop for Relay<B> {
    fn drop(&mut self) {
        let mut tape = self.tape.lock();
        if self.number == tape.latest_reader {
            tape.reader_is_alive = false;
            let progress = tape.progress.as_mut();
            if let Some(progress) = progress.filter(|it| it.state == UploadState::AwaitingReader) {
                progress.state = UploadState::AtRest;
            }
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
