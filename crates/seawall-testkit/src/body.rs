//! A body that follows a script.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use http_body::{Body, Frame};
use seawall_core::BoxError;
use seawall_core::time::{Tick, Timer};

/// One step of a [`ScriptedBody`].
#[derive(Clone, Copy, Debug)]
pub enum Script {
    /// Give this data.
    Data(&'static str),
    /// Give so many bytes.
    Zeros(usize),
    /// Give trailers with this one field.
    Trailer(&'static str, &'static str),
    /// Give nothing for this long.
    Wait(Duration),
    /// Give nothing ever again.
    Hang,
    /// Give an error.
    Fail,
}

/// A body of unknown length that follows its script.
#[derive(Debug, Default)]
pub struct ScriptedBody {
    steps: VecDeque<Script>,
    waiting_until: Option<Tick>,
    timer: Timer,
}

impl ScriptedBody {
    /// A body that ends after `steps`.
    pub fn new(steps: impl IntoIterator<Item = Script>) -> ScriptedBody {
        ScriptedBody { steps: steps.into_iter().collect(), ..ScriptedBody::default() }
    }
}

impl Body for ScriptedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        loop {
            if let Some(until) = self.waiting_until {
                ready!(self.timer.poll_at(until, cx));
            }
            let frame = match self.steps.pop_front() {
                None => return Poll::Ready(None),
                Some(Script::Data(text)) => Ok(Frame::data(text.into())),
                Some(Script::Zeros(length)) => Ok(Frame::data(vec![0; length].into())),
                Some(Script::Trailer(name, value)) => {
                    let mut trailers = HeaderMap::new();
                    trailers.insert(name, HeaderValue::from_static(value));
                    Ok(Frame::trailers(trailers))
                }
                Some(Script::Fail) => Err("scripted failure".into()),
                Some(Script::Wait(delay)) => {
                    self.waiting_until = Some(Tick::now() + delay);
                    continue;
                }
                Some(Script::Hang) => {
                    self.waiting_until = Some(Tick::NEVER);
                    continue;
                }
            };
            self.waiting_until = None;
            return Poll::Ready(Some(frame));
        }
    }

    fn is_end_stream(&self) -> bool {
        self.steps.is_empty() && self.waiting_until.is_none()
    }
}
