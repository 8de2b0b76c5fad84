use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::Buf;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use seawall_core::meter::Meter;
use seawall_core::{BoxError, Rejection};

use super::too_large;
use crate::status::rejection_error;

/// What a body that may outgrow its limit shares with the call's future.
#[derive(Debug)]
pub(super) struct Watch {
    pub(super) limit: u64,
    pub(super) meter: Meter,
    pub(super) is_grpc: bool,
    /// Set once the limit is passed. It holds no rejection if the rule only observes.
    pub(super) passed: OnceLock<Option<Rejection>>,
}

impl Watch {
    pub(super) fn rejection(&self) -> Option<&Rejection> {
        self.passed.get()?.as_ref()
    }

    fn error(&self) -> Option<BoxError> {
        self.rejection().map(|rejection| rejection_error(rejection.clone(), self.is_grpc))
    }
}

pin_project! {
    /// A request body that fails in place of the frame that would take it past its limit.
    #[derive(Debug, Default)]
    pub struct Limited<B> {
        #[pin]
        body: B,
        seen: u64,
        watch: Option<Arc<Watch>>,
    }
}

impl<B> Limited<B> {
    pub(super) fn new(body: B, watch: Option<Arc<Watch>>) -> Self {
        Limited { body, seen: 0, watch }
    }
}

impl<B: Body<Error: Into<BoxError>>> Body for Limited<B> {
    type Data = B::Data;
    type Error = BoxError;

    #[inline]
    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let this = self.project();
        let Some(watch) = this.watch else { return this.body.poll_frame(cx).map_err(Into::into) };
        // A reader that goes on must not take the part that it got for the whole.
        if let Some(error) = watch.error() {
            return Poll::Ready(Some(Err(error)));
        }
        let next = ready!(this.body.poll_frame(cx).map_err(Into::into));
        if let Some(data) = next.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
            *this.seen = this.seen.saturating_add(data.remaining() as u64);
        }
        if *this.seen > watch.limit {
            let Watch { meter, limit, passed, .. } = &**watch;
            passed.get_or_init(|| meter.enforce(too_large(meter, *limit).with_sent(true)));
        }
        Poll::Ready(watch.error().map(Err).or(next))
    }

    #[inline]
    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream() && self.watch.as_ref().is_none_or(|it| it.rejection().is_none())
    }

    #[inline]
    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
