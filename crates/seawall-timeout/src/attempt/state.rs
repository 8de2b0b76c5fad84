//! Decides whether an attempt that has no response yet is overdue.

use std::sync::Arc;
use std::time::Duration;

use seawall_core::meter::{Gauge, Meter};
use seawall_core::protocol::{Progress, UploadState};
use seawall_core::time::Tick;
use seawall_core::{RejectionKind, Resource, Tuned, shareable};

use super::adaptive::Adaptive;
use super::{AttemptLimit, TimeoutSettings};

/// The slowest link, in bytes a second, on which the default spares an upload that we cannot see.
const SLOWEST_LINK: u64 = 16 * 1024;
/// What the default attempt limit itself is enough for.
const SMALL_BODY: u64 = 64 * 1024;

#[derive(Debug)]
pub(super) struct State {
    /// `Duration::MAX` when off.
    longest: Duration,
    pub(super) adaptive: Option<Arc<Adaptive>>,
    settings: TimeoutSettings,
    pub(super) meter: Meter,
}

shareable!(State);

/// A second look at an attempt whose timer has fired.
pub(super) enum Review {
    Overdue(RejectionKind),
    /// The upload explains the wait up to `start`. Look again at `due`.
    Extend {
        start: Tick,
        due: Tick,
    },
}

impl State {
    pub(super) fn new(resource: &Resource, settings: TimeoutSettings) -> State {
        let adaptive = match &settings.attempt {
            AttemptLimit::Adaptive(settings) => Some(Arc::new(Adaptive::new(settings))),
            _ => None,
        };
        let gauge = adaptive.clone().map(|adaptive| {
            ("timeout_seconds", Box::new(move || adaptive.limit().as_secs_f64()) as Gauge)
        });
        let meter = Meter::with_gauges(resource, "timeout", gauge.into_iter().collect())
            .observe_only(settings.observe_only);
        let longest = settings.attempt.longest().unwrap_or(Duration::MAX);
        State { longest, adaptive, settings, meter }
    }

    /// The limit of an attempt that begins now. It keeps that, so that the first timeouts of a hang
    /// do not put off the rest.
    #[inline]
    pub(super) fn attempt(&self) -> Duration {
        self.adaptive.as_ref().map_or(self.longest, |adaptive| adaptive.limit())
    }

    #[inline]
    pub(super) fn stall(&self, open_ended: bool) -> Option<Duration> {
        let stall = self.settings.stall;
        if open_ended { stall.set() } else { stall.or(TimeoutSettings::DEFAULT_STALL) }
    }

    /// How long an attempt may go unreviewed.
    #[inline]
    pub(super) fn patience(&self, limit: Duration, upload: bool) -> Duration {
        let stall = if upload { self.stall(false) } else { None };
        stall.map_or(limit, |stall| stall.min(limit))
    }

    pub(super) fn review(
        &self,
        began: Tick,
        limit: Duration,
        upload: Progress,
        now: Tick,
    ) -> Review {
        let moved = upload.at.max(began);
        let stall = self.stall(upload.open_ended).unwrap_or(Duration::MAX);
        let (start, due, kind) = match upload.state {
            UploadState::AwaitingSource => (now, moved + stall, RejectionKind::UploadStalled),
            UploadState::AwaitingReader => {
                let start = moved + draining(self.settings.stall, upload.unseen);
                (start, start + self.stall(false).unwrap_or(Duration::MAX), RejectionKind::Stalled)
            }
            UploadState::SourceFailed => (moved, moved + limit, RejectionKind::UploadStalled),
            UploadState::AtRest => {
                let start = moved
                    + match self.settings.attempt {
                        AttemptLimit::Default => draining(Tuned::Default, upload.unseen),
                        // A limit that was learnt from small requests leaves no time for a body.
                        AttemptLimit::Adaptive(_) => {
                            Duration::from_secs(upload.unseen / SLOWEST_LINK)
                        }
                        AttemptLimit::Off | AttemptLimit::Fixed(_) => Duration::ZERO,
                    };
                (start, start + limit, RejectionKind::Timeout)
            }
        };
        if due <= now {
            return Review::Overdue(kind);
        }
        // While the transport is not reading, its next read must find the wait still excused.
        let start =
            if upload.state == UploadState::AwaitingReader { start.max(now) } else { start };
        Review::Extend { start, due: due.min(now + self.patience(limit, true)) }
    }
}

/// The time that a default `limit` adds for `unseen` bytes to leave the transport's buffers.
fn draining(limit: Tuned<Duration>, unseen: u64) -> Duration {
    match limit {
        Tuned::Default => Duration::from_secs(unseen.saturating_sub(SMALL_BODY) / SLOWEST_LINK),
        _ => Duration::ZERO,
    }
}
