use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use seawall_core::BoxError;
use seawall_core::time::{Tick, Timer};
use smallvec::SmallVec;

/// How long a response is held back to be copied. One that takes longer is streamed.
const LONGEST_COPY: Duration = Duration::from_secs(1);

type Next = Result<Frame<Bytes>, BoxError>;

struct Begun<B> {
    read: VecDeque<Next>,
    rest: Option<Pin<Box<B>>>,
}

pin_project! {
    #[project = Projected]
    enum Inner<B> {
        Live { #[pin] body: B },
        Whole { bytes: Bytes },
        Begun { begun: Box<Begun<B>> },
    }
}

pin_project! {
    /// A response body that a cache has passed on, or has given from memory.
    pub struct Reused<B> {
        #[pin]
        inner: Inner<B>,
    }
}

impl<B> Reused<B> {
    #[inline(always)]
    pub(crate) fn live(body: B) -> Self {
        Reused { inner: Inner::Live { body } }
    }

    pub(crate) fn whole(bytes: Bytes) -> Self {
        Reused { inner: Inner::Whole { bytes } }
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Reused<B> {
    /// Reads all the data of `body`. If it is over `cap`, slow, has trailers or fails, this gives
    /// it back as it was, and says whether it failed.
    pub(crate) async fn read(body: B, cap: u64) -> Result<SmallVec<[Bytes; 2]>, (Self, bool)> {
        let (mut body, mut data, mut size) = (Box::pin(body), SmallVec::new(), 0);
        let (mut until, mut timer, mut last) = (None, Timer::default(), None);
        while last.is_none() && size <= cap {
            let next = std::future::poll_fn(|cx| {
                if let Poll::Ready(next) = body.as_mut().poll_frame(cx).map_err(Into::into) {
                    return Poll::Ready(Some(next));
                }
                let until = *until.get_or_insert_with(|| Tick::now() + LONGEST_COPY);
                timer.poll_at(until, cx).map(|()| None)
            });
            let Some(next) = next.await else { break };
            match next.map(|next| next.map(Frame::into_data)) {
                None => return Ok(data),
                Some(Ok(Ok(bytes))) => {
                    // Even an empty frame takes memory.
                    size += bytes.len().max(1) as u64;
                    data.push(bytes);
                }
                Some(Ok(Err(trailers))) => last = Some(Ok(trailers)),
                Some(Err(error)) => last = Some(Err(error)),
            }
        }
        let (rest, is_broken) = (last.is_none().then_some(body), matches!(last, Some(Err(_))));
        let read = data.into_iter().map(|bytes| Ok(Frame::data(bytes))).chain(last).collect();
        Err((Reused { inner: Inner::Begun { begun: Box::new(Begun { read, rest }) } }, is_broken))
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Body for Reused<B> {
    type Data = Bytes;
    type Error = BoxError;

    #[inline(always)]
    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Next>> {
        match self.project().inner.project() {
            Projected::Live { body } => body.poll_frame(cx).map_err(Into::into),
            Projected::Whole { bytes } => {
                Poll::Ready((!bytes.is_empty()).then(|| Ok(Frame::data(mem::take(bytes)))))
            }
            Projected::Begun { begun } => match (begun.read.pop_front(), &mut begun.rest) {
                (None, Some(rest)) => rest.as_mut().poll_frame(cx).map_err(Into::into),
                (next, _) => Poll::Ready(next),
            },
        }
    }

    #[inline(always)]
    fn is_end_stream(&self) -> bool {
        match &self.inner {
            Inner::Live { body } => body.is_end_stream(),
            Inner::Whole { bytes } => bytes.is_empty(),
            Inner::Begun { begun } => {
                begun.read.is_empty() && begun.rest.as_ref().is_none_or(|it| it.is_end_stream())
            }
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> SizeHint {
        match &self.inner {
            Inner::Live { body } => body.size_hint(),
            Inner::Whole { bytes } => SizeHint::with_exact(bytes.len() as u64),
            Inner::Begun { begun } => {
                let rest = begun.rest.as_ref().map(|it| it.size_hint()).unwrap_or_default();
                let data = begun.read.iter().flatten().filter_map(Frame::data_ref);
                super::relay::add_to_hint(rest, data.map(Bytes::len).sum())
            }
        }
    }
}

impl<B> Default for Reused<B> {
    fn default() -> Self {
        Reused::whole(Bytes::new())
    }
}

impl<B> fmt::Debug for Reused<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reused").finish_non_exhaustive()
    }
}
