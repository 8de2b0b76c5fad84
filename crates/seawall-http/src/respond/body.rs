use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use seawall_core::{BoxError, Rejection, find};

use super::answer::grpc_fields;

pin_project! {
    #[project = Projected]
    #[derive(Debug)]
    enum Inner<B> {
        Passed { #[pin] body: B, is_grpc: bool },
        Made { bytes: Bytes },
    }
}

pin_project! {
    /// The inner service's body, or that of a response made for an error. A gRPC body that is cut
    /// off ends with trailers that say why.
    #[derive(Debug)]
    pub struct ResponseBody<B> {
        #[pin]
        inner: Inner<B>,
    }
}

impl<B> ResponseBody<B> {
    #[inline]
    pub(super) fn passed(body: B, is_grpc: bool) -> Self {
        ResponseBody { inner: Inner::Passed { body, is_grpc } }
    }

    pub(super) fn made(bytes: Bytes) -> Self {
        ResponseBody { inner: Inner::Made { bytes } }
    }
}

impl<B> Default for ResponseBody<B> {
    fn default() -> Self {
        ResponseBody::made(Bytes::new())
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = BoxError;

    #[inline]
    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let error = match self.as_mut().project().inner.project() {
            Projected::Made { bytes } => {
                return Poll::Ready((!bytes.is_empty()).then(|| Ok(Frame::data(mem::take(bytes)))));
            }
            Projected::Passed { body, is_grpc } => {
                match ready!(body.poll_frame(cx).map_err(Into::into)) {
                    Some(Err(error)) if *is_grpc => error,
                    next => return Poll::Ready(next),
                }
            }
        };
        let Some(rejection) = find::<Rejection>(&*error) else {
            return Poll::Ready(Some(Err(error)));
        };
        self.set(ResponseBody::default());
        Poll::Ready(Some(Ok(Frame::trailers(grpc_fields(Some(rejection))))))
    }

    #[inline]
    fn is_end_stream(&self) -> bool {
        match &self.inner {
            Inner::Passed { body, .. } => body.is_end_stream(),
            Inner::Made { bytes } => bytes.is_empty(),
        }
    }

    #[inline]
    fn size_hint(&self) -> SizeHint {
        match &self.inner {
            Inner::Passed { body, .. } => body.size_hint(),
            Inner::Made { bytes } => SizeHint::with_exact(bytes.len() as u64),
        }
    }
}
