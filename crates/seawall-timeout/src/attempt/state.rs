//! Decides whether an attempt that has no response yet is overdue.

use std::time::Duration;

use seawall_core::meter::Meter;
use seawall_core::protocol::{Progress, UploadState};
use seawall_core::time::Tick;
use seawall_core::{RejectionKind, Resource, Tuned, shareable};

use super::TimeoutSettings;

/// The slowest link, in bytes a second, on which the default spares an upload that we cannot see.
const SLOWEST_LINK: u64 = 16 * 1024;
/// What the default attempt limit itself is enough for.
const SMALL_BODY: u64 = 64 * 1024;

#[derive(Debug)]
pub(super) struct State {
    /// `Duration::MAX` when off.
    pub(super) attempt: Duration,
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
        let attempt = settings.attempt.or(TimeoutSettings::DEFAULT_ATTEMPT);
        let meter = Meter::new(resource, "timeout").observe_only(settings.observe_only);
        State { attempt: attempt.unwrap_or(Duration::MAX), settings, meter }
    }

    #[inline]
    pub(super) fn stall(&self, open_ended: bool) -> Option<Duration> {
        let stall = self.settings.stall;
        if open_ended { stall.set() } else { stall.or(TimeoutSettings::DEFAULT_STALL) }
    }

    /// How long an attempt may go unreviewed.
    #[inline]
    pub(super) fn patience(&self, upload: bool) -> Duration {
        let stall = if upload { self.stall(false) } else { None };
        stall.map_or(self.attempt, |stall| stall.min(self.attempt))
    }

    pub(super) fn review(&self, began: Tick, upload: Progress, now: Tick) -> Review {
        let moved = upload.at.max(began);
        let stall = self.stall(upload.open_ended).unwrap_or(Duration::MAX);
        let (start, due, kind) = match upload.state {
            UploadState::AwaitingSource => (now, moved + stall, RejectionKind::UploadStalled),
            UploadState::AwaitingReader => {
                let start = moved + draining(self.settings.stall, upload.unseen);
                (start, start + self.stall(false).unwrap_or(Duration::MAX), RejectionKind::Stalled)
            }
            UploadState::SourceFailed => {
                (moved, moved + self.attempt, RejectionKind::UploadStalled)
            }
            UploadState::AtRest => {
                let start = moved + draining(self.settings.attempt, upload.unseen);
                (start, start + self.attempt, RejectionKind::Timeout)
            }
        };
        if due <= now {
            return Review::Overdue(kind);
        }
        // While the transport is not reading, its next read must find the wait still excused.
        let start =
            if upload.state == UploadState::AwaitingReader { start.max(now) } else { start };
        Review::Extend { start, due: due.min(now + self.patience(true)) }
    }
}

/// The time that a default `limit` adds for `unseen` bytes to leave the transport's buffers.
fn draining(limit: Tuned<Duration>, unseen: u64) -> Duration {
    match limit {
        Tuned::Default => Duration::from_secs(unseen.saturating_sub(SMALL_BODY) / SLOWEST_LINK),
        _ => Duration::ZERO,
    }
}
