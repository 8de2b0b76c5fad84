//! The caller's side of one piece of work: it waits for a slot, and then for the result.

use std::future::Future;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use seawall_core::context::{self, CallContext, Expiry};
use seawall_core::gate::{Joined, Place, Waiter};
use seawall_core::meter::Event;
use seawall_core::time::{Tick, Timer};
use seawall_core::{BoxError, Degraded, Rejection, RejectionKind, degraded, turn};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::cut::Cut;
use crate::lane::{Lane, Slot};

/// Its output comes with what the work noted, as notes do not cross threads by themselves.
type Task<T> = JoinHandle<(T, Option<Degraded>)>;
type Start<T> = Box<dyn FnOnce(&Handle, Slot) -> Task<T> + Send>;

enum Stage<T> {
    Queued(Waiter, Start<T>),
    /// With the timeout that held when it began.
    Running(Task<T>, Option<Duration>),
    Refused(Rejection),
    Over,
}

pub(crate) struct Call<T> {
    lane: Arc<Lane>,
    stage: Stage<T>,
    /// When the caller first had to wait for the work itself.
    began: Tick,
    /// Set once a stage that only observes has counted the call as late.
    is_excused: bool,
    timer: Timer,
    cut: Option<Cut>,
}

impl<T> Call<T> {
    /// Has `start` spawn the work now or once there is a slot, unless the call is refused.
    pub(crate) fn new(
        lane: &Arc<Lane>,
        start: impl FnOnce(&Handle, Slot) -> Task<T> + Send + 'static,
    ) -> Call<T> {
        let Lane { gate, limits, meter, .. } = &**lane;
        let limits = limits.load();
        let expiry = CallContext::current().expiry;
        let is_late = expiry.is_set() && expiry.at <= Tick::now() && !meter.observes();
        let may_wait = !limits.wait.is_zero() && !meter.observes();
        let capacity = if may_wait { limits.queue } else { 0 };
        let stage = if is_late {
            refuse(lane, RejectionKind::Deadline, start)
        } else if gate.try_enter() {
            run(lane, true, start)
        } else {
            match gate.join(Place { capacity, ..Place::default() }) {
                Joined::Entered => run(lane, true, start),
                Joined::Queued(ticket) => {
                    meter.count(Event::Queued);
                    Stage::Queued(Waiter::new(ticket, Tick::now() + limits.wait), Box::new(start))
                }
                Joined::Full => refuse(lane, RejectionKind::BulkheadFull, start),
            }
        };
        let (began, timer) = (Tick::ZERO, Timer::default());
        Call { lane: lane.clone(), stage, began, is_excused: false, timer, cut: None }
    }

    /// Notes in `cut` whether it is a timeout that cancels the work.
    pub(crate) fn telling(mut self, cut: Cut) -> Call<T> {
        self.cut = Some(cut);
        self
    }

    /// Gives up the place in the queue, or cancels the work as far as that can be done.
    fn abandon(&mut self) {
        match mem::replace(&mut self.stage, Stage::Over) {
            Stage::Queued(mut waiter, _) => waiter.abandon(&self.lane.gate),
            Stage::Running(task, _) => {
                self.cut.iter().for_each(Cut::note);
                task.abort();
            }
            Stage::Refused(_) | Stage::Over => {}
        }
    }

    /// Is ready once the timeout or the caller's deadline has passed.
    fn poll_late(&mut self, cx: &mut Context<'_>) -> Poll<BoxError> {
        let (is_running, timeout) = match self.stage {
            Stage::Running(_, timeout) => (true, timeout),
            _ => (false, None),
        };
        let deadline = CallContext::current().expiry;
        if is_running && self.began == Tick::ZERO && (timeout.is_some() || deadline.is_set()) {
            self.began = Tick::now();
        }
        let own = timeout.map_or(Expiry::NONE, |timeout| Expiry::own(self.began, timeout));
        if self.is_excused {
            return Poll::Pending;
        }
        ready!(self.timer.poll_at(own.at.min(deadline.at), cx));
        let meter = &self.lane.meter;
        let rejection = match own.at <= deadline.at {
            true => meter.rejection(RejectionKind::Timeout),
            false => meter
                .rejection(RejectionKind::Deadline)
                .with_blame(is_running && self.began < deadline.blames_before),
        };
        let Some(rejection) = meter.enforce(rejection.with_sent(is_running)) else {
            self.is_excused = true;
            return Poll::Pending;
        };
        context::cut(own.earlier(deadline), || self.abandon());
        Poll::Ready(rejection.into())
    }
}

fn run<T>(
    lane: &Arc<Lane>,
    is_counted: bool,
    start: impl FnOnce(&Handle, Slot) -> Task<T>,
) -> Stage<T> {
    let threads = lane.threads.load();
    let slot = Slot { lane: lane.clone(), _threads: Arc::clone(&threads), is_counted };
    lane.meter.count(Event::Admitted);
    Stage::Running(start(&threads.handle, slot), lane.limits.load().timeout)
}

#[cold]
fn refuse<T>(
    lane: &Arc<Lane>,
    kind: RejectionKind,
    start: impl FnOnce(&Handle, Slot) -> Task<T>,
) -> Stage<T> {
    let rejection = lane.meter.enforce(lane.meter.rejection(kind));
    rejection.map_or_else(|| run(lane, false, start), Stage::Refused)
}

impl<T> Future for Call<T> {
    type Output = Result<T, BoxError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if matches!(this.stage, Stage::Queued(..)) {
            turn::note_queued();
            // First, so that work whose caller is out of time never starts.
            if let Poll::Ready(error) = this.poll_late(cx) {
                return Poll::Ready(Err(error));
            }
        }
        if let Stage::Queued(waiter, _) = &mut this.stage {
            let entered = ready!(waiter.poll(&this.lane.gate, cx));
            if let Stage::Queued(mut waiter, start) = mem::replace(&mut this.stage, Stage::Over) {
                waiter.abandon(&this.lane.gate);
                this.stage = match entered {
                    true => run(&this.lane, true, start),
                    false => refuse(&this.lane, RejectionKind::BulkheadFull, start),
                };
            }
            turn::note_dispatched();
        }
        let task = match &mut this.stage {
            Stage::Running(task, _) => task,
            Stage::Refused(rejection) => return Poll::Ready(Err(rejection.clone().into())),
            Stage::Queued(..) | Stage::Over => panic!("polled after completion"),
        };
        let Poll::Ready(joined) = Pin::new(task).poll(cx) else {
            return this.poll_late(cx).map(Err);
        };
        this.stage = Stage::Over;
        let (output, noted) = joined.map_err(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(runtime_is_gone) => runtime_is_gone,
        })?;
        noted.into_iter().for_each(degraded::note);
        Poll::Ready(Ok(output))
    }
}

impl<T> Drop for Call<T> {
    fn drop(&mut self) {
        self.abandon();
    }
}
