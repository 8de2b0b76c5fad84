//! Records a streamed request body as it is sent, for another attempt.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::HeaderMap;
use http_body::{Frame, SizeHint};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::relay::{Next, ONLOOKER, Purpose, add_to_hint};
use super::{Relay, RequestBody, Streamed};

/// What keeping a frame costs beyond its bytes, so that a flood of tiny ones is bounded too.
const FRAME_OVERHEAD: u64 = size_of::<Bytes>() as u64;

struct Tape<B: RequestBody> {
    source: B,
    /// What the source gave when it was only asked whether it had ended.
    ahead: Option<Box<Result<Frame<Bytes>, B::Error>>>,
    stream: Streamed<B>,
    frames: SmallVec<[Bytes; 1]>,
    trailers: Option<Box<HeaderMap>>,
    /// How much more may be kept. `None` once the recording is incomplete for good.
    room: Option<u64>,
    ended: bool,
    /// Only the latest reader may read from the source.
    latest_reader: u32,
    reader_is_alive: bool,
    waiting_reader: Option<Waker>,
}

impl<B: RequestBody> Tape<B> {
    fn poll_source(&mut self, is_first: bool, cx: &mut Context<'_>) -> Poll<Next<B>> {
        let poll = match self.ahead.take() {
            Some(ahead) => Poll::Ready(Some(*ahead)),
            None => Pin::new(&mut self.source).poll_frame(cx),
        };
        match &poll {
            Poll::Pending => self.waiting_reader = self.room.map(|_| cx.waker().clone()),
            Poll::Ready(None) => self.ended = true,
            Poll::Ready(Some(Err(_))) => self.room = None,
            Poll::Ready(Some(Ok(frame))) => {
                self.record(frame);
                self.ended = !frame.is_data() || self.source.is_end_stream();
                if is_first && !self.ended {
                    self.look_for_end();
                }
            }
        }
        poll
    }

    /// A unary gRPC request is one frame, which does not say that it is the last. If the relay
    /// says so, the transport is spared a frame of its own for the end.
    fn look_for_end(&mut self) {
        let cx = &mut Context::from_waker(&ONLOOKER);
        if let Poll::Ready(next) = Pin::new(&mut self.source).poll_frame(cx) {
            self.ended = next.is_none();
            self.ahead = next.map(Box::new);
        }
    }

    fn record(&mut self, frame: &Frame<Bytes>) {
        if let Some(data) = frame.data_ref() {
            let overhead = if self.frames.len() < 64 { 0 } else { FRAME_OVERHEAD };
            self.room = self.room.and_then(|room| room.checked_sub(data.len() as u64 + overhead));
        }
        match self.room {
            Some(_) => {
                self.frames.extend(frame.data_ref().cloned());
                self.trailers = frame.trailers_ref().cloned().map(Box::new);
            }
            None => self.frames = SmallVec::new(),
        }
    }

    /// Whether all of the body is kept, so that any number of readers can have it at once.
    fn is_whole(&self) -> bool {
        self.ended && self.room.is_some()
    }

    /// A reader that is still at it must be stoppable, or it would hang or send half a body.
    fn can_replay(&self) -> bool {
        self.room.is_some()
            && !self.ahead.as_ref().is_some_and(|ahead| ahead.is_err())
            && (self.ended || !self.reader_is_alive || (self.stream.abort)().is_some())
    }
}

/// Our side of the tape.
pub(crate) struct Recording<B: RequestBody>(Arc<Mutex<Tape<B>>>);

impl<B: RequestBody> Recording<B> {
    /// Replaces `body` with a relay of it that keeps up to `cap` bytes.
    pub(crate) fn start(body: &mut B, stream: Streamed<B>, cap: u64) -> Self {
        let rebuild = stream.rebuild;
        let recording = Recording(Arc::new(Mutex::new(Tape {
            source: stream.take(body),
            ahead: None,
            stream,
            frames: SmallVec::new(),
            trailers: None,
            room: Some(cap),
            ended: false,
            latest_reader: 0,
            reader_is_alive: true,
            waiting_reader: None,
        })));
        *body = rebuild(recording.relay(0));
        recording
    }

    fn relay(&self, number: u32) -> Relay<B> {
        let tape = self.0.clone();
        Relay(Purpose::Record(Reader { tape, number, position: 0, is_finished: false }))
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
        Some(rebuild(self.relay(number)))
    }
}

/// One attempt's side of the tape.
pub(super) struct Reader<B: RequestBody> {
    tape: Arc<Mutex<Tape<B>>>,
    number: u32,
    /// How many data frames it has given.
    position: usize,
    pub(super) is_finished: bool,
}

impl<B: RequestBody> Reader<B> {
    fn is_superseded(&self, tape: &Tape<B>) -> bool {
        self.number != tape.latest_reader && !tape.is_whole()
    }

    pub(super) fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Next<B>> {
        if self.is_finished {
            return Poll::Ready(None);
        }
        let mut tape = self.tape.lock();
        let poll = if self.is_superseded(&tape) {
            return (tape.stream.abort)()
                .map_or(Poll::Pending, |error| Poll::Ready(Some(Err(error))));
        } else if let Some(data) = tape.frames.get(self.position) {
            Poll::Ready(Some(Ok(Frame::data(data.clone()))))
        } else if tape.ended {
            Poll::Ready(tape.trailers.clone().map(|trailers| Ok(Frame::trailers(*trailers))))
        } else {
            tape.poll_source(self.position == 0, cx)
        };
        self.is_finished = match &poll {
            Poll::Ready(Some(Ok(frame))) if frame.is_data() => {
                self.position += 1;
                tape.ended && self.position >= tape.frames.len() && tape.trailers.is_none()
            }
            Poll::Ready(Some(Ok(_)) | None) => true,
            Poll::Ready(Some(Err(_))) | Poll::Pending => false,
        };
        poll
    }

    pub(super) fn size_hint(&self) -> SizeHint {
        let tape = self.tape.lock();
        if self.is_superseded(&tape) {
            return SizeHint::new();
        }
        let ahead = tape.ahead.iter().find_map(|ahead| (**ahead).as_ref().ok()?.data_ref());
        let unread = tape.frames.iter().skip(self.position).chain(ahead);
        add_to_hint(tape.source.size_hint(), unread.map(Bytes::len).sum())
    }
}

impl<B: RequestBody> Drop for Reader<B> {
    fn drop(&mut self) {
        if !self.is_finished {
            let mut tape = self.tape.lock();
            tape.reader_is_alive &= self.number != tape.latest_reader;
        }
    }
}
