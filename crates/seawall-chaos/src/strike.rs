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
) -> Admission<Abort, Delay> {
    meter.count(Event::Injected);
    // As sent, or a retry would be bolder than it is with the real failure.
    let rejection = meter.rejection(RejectionKind::Injected).with_sent(true);
    let then = match settings.error {
        true => Err(rejection),
        false => Ok(settings
            .abort
            .then(|| Abort(Box::new(Countdown { frames: settings.abort_after, rejection })))),
    };
    if latency.is_zero() {
        return then.map_or_else(Admission::Reject, Admission::Go);
    }
    Admission::Wait(Delay { until: Tick::now() + latency, timer: Timer::default(), then })
}

/// A call that is held by injected latency.
#[derive(Debug)]
pub struct Delay {
    until: Tick,
    timer: Timer,
    then: Result<Option<Abort>, Rejection>,
}

impl<Req> Wait<Req> for Delay {
    type Permit = Abort;

    fn poll_wait(
        &mut self,
        _: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<Abort>, Rejection>> {
        ready!(self.timer.poll_at(self.until, cx));
        Poll::Ready(std::mem::replace(&mut self.then, Ok(None)))
    }

    fn is_queue(&self) -> bool {
        false
    }
}

/// Fails a response's body before its end. It is boxed, so that other calls carry one word.
#[derive(Debug)]
pub struct Abort(Box<Countdown>);

#[derive(Debug)]
struct Countdown {
    frames: u32,
    rejection: Rejection,
}

impl Abort {
    fn cut(&self) -> Cut {
        Cut { rejection: self.0.rejection.clone(), expiry: Expiry::NONE }
    }
}

impl Permit for Abort {}

impl Follower for Abort {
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
