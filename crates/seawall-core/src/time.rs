//! Tokio's clock as a plain number, and a timer that costs nothing until it is needed.

use std::future::Future;
use std::ops::{Add, Sub};
use std::pin::{Pin, pin};
use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;
use tokio::time::{Instant, Sleep};

use crate::turn;

/// The instant that ticks are counted around. A paused clock may stand before it.
static ANCHOR: LazyLock<Instant> = LazyLock::new(Instant::now);
const ANCHOR_TICK: u64 = 1 << 61;
/// Keeps `Instant` arithmetic in range on every platform.
const FARTHEST: Duration = Duration::from_secs(30 * 365 * 86_400);

/// A point on tokio's monotonic clock, in nanoseconds. It fits an atomic, and its arithmetic
/// saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub u64);

impl Tick {
    /// Before every reading of the clock.
    pub const ZERO: Tick = Tick(0);
    /// After every reading of the clock.
    pub const NEVER: Tick = Tick(u64::MAX);

    /// Reads the clock.
    #[inline]
    pub fn now() -> Tick {
        let (anchor, now) = (*ANCHOR, Instant::now());
        match now.checked_duration_since(anchor) {
            Some(after) => Tick(ANCHOR_TICK) + after,
            None => Tick(ANCHOR_TICK) - (anchor - now),
        }
    }

    /// The time from `earlier` to this tick, or zero if `earlier` is later.
    #[inline]
    pub fn since(self, earlier: Tick) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// The same point as tokio names it, at most thirty years away.
    #[inline]
    pub fn instant(self) -> Instant {
        match self.0.checked_sub(ANCHOR_TICK) {
            Some(after) => *ANCHOR + Duration::from_nanos(after).min(FARTHEST),
            None => ANCHOR.checked_sub(Tick(ANCHOR_TICK).since(self)).unwrap_or(*ANCHOR),
        }
    }
}

/// A duration in nanoseconds, saturating.
#[inline]
pub fn nanos(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1_000_000_000).saturating_add(duration.subsec_nanos().into())
}

impl Add<Duration> for Tick {
    type Output = Tick;

    #[inline]
    fn add(self, duration: Duration) -> Tick {
        Tick(self.0.saturating_add(nanos(duration)))
    }
}

impl Sub<Duration> for Tick {
    type Output = Tick;

    #[inline]
    fn sub(self, duration: Duration) -> Tick {
        Tick(self.0.saturating_sub(nanos(duration)))
    }
}

pin_project! {
    /// A timer that touches the runtime only when it is first polled.
    #[derive(Debug, Default)]
    pub struct Timer {
        at: Tick,
        #[pin]
        sleep: Option<Sleep>,
    }

    impl PinnedDrop for Timer {
        fn drop(this: Pin<&mut Self>) {
            if this.sleep.is_some() {
                turn::withdraw_wake();
            }
        }
    }
}

impl Timer {
    /// Is ready once the clock reaches `at`, which may differ from one poll to the next.
    #[inline]
    pub fn poll_at(self: Pin<&mut Self>, at: Tick, cx: &mut Context<'_>) -> Poll<()> {
        if at == Tick::NEVER {
            return Poll::Pending;
        }
        let mut this = self.project();
        match this.sleep.as_mut().as_pin_mut() {
            Some(_) if *this.at == at => {}
            Some(sleep) => sleep.reset(at.instant()),
            None => this.sleep.set(Some(tokio::time::sleep_until(at.instant()))),
        }
        *this.at = at;
        let Some(sleep) = this.sleep.as_pin_mut() else { return Poll::Pending };
        // A busy inner future can use up the task's cooperative budget on every poll.
        let poll = pin!(tokio::task::unconstrained(sleep)).poll(cx);
        if poll.is_pending() {
            turn::note_wake(at);
        }
        poll
    }
}

/// A [`Timer`] for types that must stay `Unpin`. It allocates when first polled.
#[derive(Debug, Default)]
pub struct BoxTimer(Option<Pin<Box<Timer>>>);

impl BoxTimer {
    /// As [`Timer::poll_at`].
    pub fn poll_at(&mut self, at: Tick, cx: &mut Context<'_>) -> Poll<()> {
        self.0.get_or_insert_with(|| Box::pin(Timer::default())).as_mut().poll_at(at, cx)
    }
}
