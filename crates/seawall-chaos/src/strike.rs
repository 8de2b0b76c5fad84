//! What happens to a call that is struck.

use std::task::{Context, Poll, ready};
use std::time::Duration;

use seawall_core::admit::{Admission, Permit, Wait};
use seawall_core::context::Expiry;
use seawall_core::meter::{Event, Meter};
use seawall_core::protocol::{Cut, Follower};
use seawall_core::time::{Tick, Timer};
use seawall_core::{Rejection, RejectionKind};

use crate::ChaosSettings;

#[cold]
pub(crate) fn strike(
    settings: &ChaosSettings,
    latency: Duration,
    meter: &Meter,
) -> Admission<ChaosPermit, ChaosWait> {
    meter.count(Event::Injected);
    // As sent, or a retry would be bolder than it is with the real failure.
    let rejection = meter.rejection(RejectionKind::Injected).with_sent(true);
    let then = match settings.error {
        true => Err(rejection),
        false => Ok(settings
            .abort
            .then(|| ChaosPermit(Box::new(Countdown { frames: settings.abort_after, rejection })))),
    };
    if latency.is_zero() {
        return then.map_or_else(Admission::Reject, Admission::Go);
    }
    Admission::Wait(ChaosWait { until: Tick::now() + latency, timer: Timer::default(), then })
}

/// A call that is held by injected latency.
#[derive(Debug)]
pub struct ChaosWait {
    until: Tick,
    timer: Timer,
    then: Result<Option<ChaosPermit>, Rejection>,
}

impl<Req> Wait<Req> for ChaosWait {
    type Permit = ChaosPermit;

    fn poll_wait(
        &mut self,
        _: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<ChaosPermit>, Rejection>> {
        ready!(self.timer.poll_at(self.until, cx));
        Poll::Ready(std::mem::replace(&mut self.then, Ok(None)))
    }

    fn is_queue(&self) -> bool {
        false
    }
}

/// Fails a response's body before its end. It is boxed, so that other calls carry one word.
#[derive(Debug)]
pub struct ChaosPermit(Box<Countdown>);

#[derive(Debug)]
struct Countdown {
    frames: u32,
    rejection: Rejection,
}

impl ChaosPermit {
    fn cut(&self) -> Cut {
        Cut { rejection: self.0.rejection.clone(), expiry: Expiry::NONE }
    }
}

impl Permit for ChaosPermit {}

impl Follower for ChaosPermit {
    fn poll_idle(&mut self, _: &mut Context<'_>) -> Poll<Cut> {
        if self.0.frames == 0 { Poll::Ready(self.cut()) } else { Poll::Pending }
    }

    fn frame(&mut self) -> Option<Cut> {
        let Some(left) = self.0.frames.checked_sub(1) else { return Some(self.cut()) };
        self.0.frames = left;
        None
    }

    fn last_frame(&mut self) -> Option<Cut> {
        Some(self.cut())
    }
}
