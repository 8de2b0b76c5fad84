use std::task::{Context, Poll, ready};

use seawall_core::context::Expiry;
use seawall_core::protocol::{Cut, Follower, Progress, Shape, Upload, UploadState};
use seawall_core::time::{Tick, Timer};
use seawall_core::{BoxError, CallerFault, RejectionKind, Verdict};

use super::Timeout;

/// Cuts a response body that its reader has waited on for too long. Time in which the reader is
/// not asking does not count.
#[derive(Debug)]
pub struct StallWatch<U> {
    /// The request may go on after the response has begun, and hold it up.
    upload: Option<U>,
    timeout: Timeout,
    open_ended: bool,
    /// Zero while the reader is not waiting.
    idle_since: Tick,
    timer: Timer,
}

impl<U: Upload> StallWatch<U> {
    #[inline]
    pub(super) fn new(timeout: Timeout, upload: Option<U>) -> Self {
        StallWatch {
            upload,
            timeout,
            open_ended: false,
            idle_since: Tick::ZERO,
            timer: Timer::default(),
        }
    }

    fn upload(&self) -> Progress {
        self.upload.as_ref().map(U::progress).unwrap_or_default()
    }
}

impl<U: Upload + Unpin> Follower for StallWatch<U> {
    #[inline]
    fn head(&mut self, shape: Shape, _: impl Fn() -> Verdict) -> bool {
        self.open_ended = shape == Shape::OpenEnded;
        self.upload.is_some() || self.timeout.0.stall(self.open_ended).is_some()
    }

    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Cut> {
        let Some(limit) = self.timeout.0.stall(self.open_ended) else { return Poll::Pending };
        if self.idle_since == Tick::ZERO {
            self.idle_since = Tick::now();
        }
        let upload = loop {
            ready!(self.timer.poll_at(self.idle_since + limit, cx));
            let upload = self.upload();
            if upload.at <= self.idle_since {
                break upload;
            }
            self.idle_since = upload.at;
        };
        let (kind, expiry) = match upload.state {
            UploadState::AwaitingSource | UploadState::SourceFailed => {
                (RejectionKind::UploadStalled, Expiry::NONE)
            }
            _ => (RejectionKind::Stalled, Expiry::own(self.idle_since, limit)),
        };
        self.idle_since = Tick::NEVER;
        let meter = &self.timeout.0.meter;
        match meter.enforce(meter.rejection(kind).with_sent(true)) {
            Some(rejection) => Poll::Ready(Cut { rejection, expiry }),
            None => Poll::Pending,
        }
    }

    fn explain(&mut self, error: BoxError) -> BoxError {
        if self.upload().state == UploadState::SourceFailed {
            CallerFault(error).into()
        } else {
            error
        }
    }

    #[inline]
    fn frame(&mut self) -> Option<Cut> {
        self.idle_since = Tick::ZERO;
        None
    }
}
