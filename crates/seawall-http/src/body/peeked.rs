use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use seawall_core::{BoxError, Verdict};

use super::followed::{error_verdict, final_verdict};
use crate::Http;

type Next = Option<Result<Frame<Bytes>, BoxError>>;

pin_project! {
    struct Ahead<B> {
        #[pin]
        rest: B,
        first: Option<Next>,
    }
}

pin_project! {
    #[project = Projected]
    enum Inner<B> {
        Untouched { #[pin] body: B },
        Ahead { ahead: Pin<Box<Ahead<B>>> },
    }
}

pin_project! {
    /// A response body of which a retry may have read the first frame ahead.
    pub struct Peeked<B> {
        #[pin]
        inner: Inner<B>,
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Peeked<B> {
    #[inline(always)]
    pub(crate) fn new(body: B, look_ahead: bool) -> Self {
        let inner = match look_ahead {
            true => Inner::Ahead { ahead: Box::pin(Ahead { rest: body, first: None }) },
            false => Inner::Untouched { body },
        };
        Peeked { inner }
    }

    /// What the first frame of a gRPC response says, if it is looked at.
    #[inline(always)]
    pub(crate) fn poll_verdict(
        &mut self,
        http: &Http,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Verdict>> {
        let Inner::Ahead { ahead } = &mut self.inner else { return Poll::Ready(None) };
        let ahead = ahead.as_mut().project();
        let first = match ahead.first {
            Some(first) => first,
            none => none.insert(ready!(ahead.rest.poll_frame(cx).map_err(Into::into))),
        };
        Poll::Ready(Some(match first {
            Some(Ok(frame)) if frame.is_data() => Verdict::success(),
            Some(Ok(frame)) => final_verdict(Some(http), frame.trailers_ref()),
            Some(Err(error)) => error_verdict(http, error),
            None => final_verdict(Some(http), None),
        }))
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Body for Peeked<B> {
    type Data = Bytes;
    type Error = BoxError;

    #[inline(always)]
    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next> {
        match self.project().inner.project() {
            Projected::Untouched { body } => body.poll_frame(cx).map_err(Into::into),
            Projected::Ahead { ahead } => {
                let ahead = ahead.as_mut().project();
                match ahead.first.take() {
                    Some(first) => Poll::Ready(first),
                    None => ahead.rest.poll_frame(cx).map_err(Into::into),
                }
            }
        }
    }

    #[inline(always)]
    fn is_end_stream(&self) -> bool {
        match &self.inner {
            Inner::Untouched { body } => body.is_end_stream(),
            Inner::Ahead { ahead } => ahead.first.is_none() && ahead.rest.is_end_stream(),
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> SizeHint {
        match &self.inner {
            Inner::Untouched { body } => body.size_hint(),
            Inner::Ahead { ahead } => {
                let held = ahead.first.iter().flatten().flatten().find_map(Frame::data_ref);
                super::relay::add_to_hint(ahead.rest.size_hint(), held.map_or(0, Bytes::len))
            }
        }
    }
}

impl<B: Default> Default for Peeked<B> {
    fn default() -> Self {
        Peeked { inner: Inner::Untouched { body: B::default() } }
    }
}

impl<B> fmt::Debug for Peeked<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Peeked").finish_non_exhaustive()
    }
}
