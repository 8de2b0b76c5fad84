//! One call's way through the shedder.

use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use seawall_core::admit::{Admission, Permit, Wait};
use seawall_core::context::CallContext;
use seawall_core::gate::{Joined, Waiter};
use seawall_core::meter::Event;
use seawall_core::protocol::{Follower, Shape};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::turn::Turn;
use seawall_core::{Outcome, Priority, Rejection, RejectionKind, Verdict};

use crate::sessions::Visit;
use crate::state::State;
use crate::terms::Class;
use crate::traffic::Ending;

#[inline(always)]
pub(crate) fn admit(
    state: &Shared<State>,
    class: Class,
    now: Tick,
) -> Admission<ShedPermit, ShedWait> {
    State::step_if_due(state, now);
    if !state.is_selective.load(Relaxed)
        && let Some(inside) = state.gate.try_enter_below(state.gate.limit())
    {
        return Admission::Go(Some(ShedPermit::new(state, inside, None, now)));
    }
    select(state, class, now)
}

pub(crate) fn admit_visit(
    state: &Shared<State>,
    priority: Priority,
    visit: Visit,
    now: Tick,
) -> Admission<ShedPermit, ShedWait> {
    match admit(state, Class { priority, session: Some(visit.is_established) }, now) {
        Admission::Wait(mut wait) => {
            wait.visit = Some(visit);
            Admission::Wait(wait)
        }
        Admission::Go(permit) => {
            state.remember(visit, now);
            Admission::Go(permit)
        }
        rejected => rejected,
    }
}

#[cold]
fn select(state: &Shared<State>, class: Class, now: Tick) -> Admission<ShedPermit, ShedWait> {
    let (gate, terms) = (&state.gate, state.terms(class));
    let entered = |inside, held_since| {
        let permit = ShedPermit::new(state, inside, held_since, now);
        match state.yields.load(Relaxed) {
            true => Admission::Wait(ShedWait::new(state, Stage::yielding(permit))),
            false => Admission::Go(Some(permit)),
        }
    };
    if let Some(inside) = gate.try_enter_below(terms.ceiling) {
        return entered(inside, None);
    }
    state.traffic.held(terms.ceiling > 0);

    // A call that cannot be served in time must not take the place of one that can.
    let service_time = Duration::from_secs_f64(state.baseline.get());
    let last_start = CallContext::current().expiry.at - service_time;
    let until =
        if service_time.is_zero() { Tick::NEVER } else { last_start }.min(now + state.patience());
    let place = terms.place.filter(|_| until > now && !state.meter.observes());
    match place.map_or(Joined::Full, |place| gate.join(place)) {
        Joined::Entered => entered(gate.inside(), Some(now)),
        Joined::Queued(ticket) => {
            state.meter.count(Event::Queued);
            Admission::Wait(ShedWait::new(state, Stage::Queued(Waiter::new(ticket, until), now)))
        }
        Joined::Full => refuse(state).map_or(Admission::Go(None), Admission::Reject),
    }
}

fn refuse(state: &State) -> Option<Rejection> {
    state.traffic.refused();
    state.meter.enforce(state.meter.rejection(RejectionKind::Shed))
}

/// A place inside a [`Shed`](crate::Shed), given back at the response head or on drop.
#[derive(Debug)]
pub struct ShedPermit {
    state: Shared<State>,
    /// [`Tick::NEVER`] once the place has been given back.
    began: Tick,
    /// When the call came, which is earlier if it had to wait.
    arrived: Tick,
}

impl ShedPermit {
    #[inline(always)]
    fn new(state: &Shared<State>, inside: u32, held_since: Option<Tick>, now: Tick) -> ShedPermit {
        let permit =
            ShedPermit { state: state.clone(), began: now, arrived: held_since.unwrap_or(now) };
        state.traffic.entered(inside, held_since.is_none());
        state.meter.count(Event::Admitted);
        permit
    }

    #[inline]
    fn record(&self, is_served: bool, is_lost: bool) {
        if self.began == Tick::NEVER {
            return;
        }
        let now = Tick::now();
        let ending = if is_served { Ending::Served } else { self.unserved(is_lost, now) };
        self.state.traffic.finished(ending, now.0.saturating_sub(self.began.0));
        State::step_if_due(&self.state, now);
    }

    /// A quick error tells nothing of load. Nor does a call that was given up sooner than a good
    /// answer would have come, or after our own queue had used up its caller's patience.
    #[cold]
    fn unserved(&self, is_lost: bool, now: Tick) -> Ending {
        let latency = now.since(self.began);
        let baselines = latency.as_secs_f64() / self.state.baseline.get();
        match is_lost {
            false if baselines.is_finite() && baselines > 0.25 => Ending::Served,
            true if baselines > 1.0 && self.began.since(self.arrived) < latency / 4 => Ending::Lost,
            _ => Ending::Uninformative,
        }
    }

    #[inline]
    fn give_back(&mut self) {
        let began = std::mem::replace(&mut self.began, Tick::NEVER);
        if began != Tick::NEVER {
            self.state.lingering.note_end(began);
            self.state.gate.leave();
        }
    }
}

impl Permit for ShedPermit {
    /// A deferred call waits for the pressure to fall, which its own place would keep high.
    #[inline]
    fn polled(&mut self, turn: &Turn, pending: bool) {
        if pending && turn.deferred() {
            self.give_back();
        }
    }

    #[cold]
    fn cancelled(&mut self, _: &Turn) {
        self.record(false, true);
    }
}

impl Follower for ShedPermit {
    #[inline]
    fn head(&mut self, _: Shape, verdict: impl Fn() -> Verdict) -> bool {
        self.end(verdict);
        false
    }

    #[inline]
    fn end(&mut self, verdict: impl Fn() -> Verdict) {
        let verdict = verdict();
        self.record(
            verdict.outcome == Outcome::Success && !verdict.caller_error,
            verdict.timed_out,
        );
    }
}

impl Drop for ShedPermit {
    #[inline]
    fn drop(&mut self) {
        self.give_back();
    }
}

enum Stage {
    /// With the time of its arrival.
    Queued(Waiter, Tick),
    /// CPU-bound calls wait in the scheduler and the sockets, where no layer sees them. Yielding
    /// lets those behind this one arrive, and makes their wait part of its latency.
    Yielding(Pin<Box<dyn Future<Output = ()> + Send + Sync>>, Option<ShedPermit>),
}

impl Stage {
    fn yielding(permit: ShedPermit) -> Stage {
        Stage::Yielding(Box::pin(tokio::task::yield_now()), Some(permit))
    }
}

/// A call that waits in a [`Shed`](crate::Shed). Its place is given up on drop.
pub struct ShedWait {
    state: Shared<State>,
    stage: Stage,
    visit: Option<Visit>,
}

impl ShedWait {
    fn new(state: &Shared<State>, stage: Stage) -> ShedWait {
        ShedWait { state: state.clone(), stage, visit: None }
    }
}

impl<Req> Wait<Req> for ShedWait {
    type Permit = ShedPermit;

    fn poll_wait(
        &mut self,
        _: &Req,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<ShedPermit>, Rejection>> {
        let state = &self.state;
        let permit = loop {
            match &mut self.stage {
                Stage::Queued(waiter, arrived) => {
                    if !ready!(waiter.poll(&state.gate, cx)) {
                        return Poll::Ready(refuse(state).map_or(Ok(None), Err));
                    }
                    let permit =
                        ShedPermit::new(state, state.gate.inside(), Some(*arrived), Tick::now());
                    if !state.yields.load(Relaxed) {
                        break Some(permit);
                    }
                    self.stage = Stage::yielding(permit);
                }
                Stage::Yielding(turn, permit) => {
                    ready!(turn.as_mut().poll(cx));
                    break permit.take();
                }
            }
        };
        self.visit.take().into_iter().for_each(|visit| state.remember(visit, Tick::now()));
        Poll::Ready(Ok(permit))
    }
}

impl Drop for ShedWait {
    fn drop(&mut self) {
        if let Stage::Queued(waiter, _) = &mut self.stage {
            waiter.abandon(&self.state.gate);
        }
    }
}

impl fmt::Debug for ShedWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShedWait").finish_non_exhaustive()
    }
}
