//! Puts the machine behind a lock that healthy calls never take, and reports its state.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use seawall_core::meter::{Event, Meter};
use seawall_core::time::{LiveDuration, Tick};
use seawall_core::{Health, Outcome, Rejection, RejectionKind, Signal, Status, shareable};

use crate::machine::{Machine, Pass};
use crate::state::Shown;
use crate::successes::Successes;
use crate::{BreakerSettings, BreakerState};

/// Set in [`Circuit::epoch`] unless every call goes through.
const SHUT: u64 = 1 << 32;

#[derive(Debug)]
pub(crate) struct Circuit {
    /// Copies of the machine's fields, for calls to read without the lock.
    epoch: AtomicU64,
    step_end: AtomicU64,
    shut_until: AtomicU64,
    pub(crate) successes: Successes,
    pub(crate) slow_call: LiveDuration,
    pub(crate) meter: Meter,
    signal: Arc<Signal>,
    /// Absent for the breaker of one key.
    shown: Option<Arc<Shown>>,
    locked: Mutex<Locked>,
}

shareable!(Circuit);

#[derive(Debug)]
struct Locked {
    machine: Machine,
    /// How many of the successes the machine has been told of.
    told: i64,
    /// Whether the last report was made while it only observed.
    observed: bool,
}

impl Circuit {
    pub(crate) fn new(
        settings: Arc<BreakerSettings>,
        meter: Meter,
        signal: Arc<Signal>,
        shown: Option<Arc<Shown>>,
        stood_down: bool,
    ) -> Circuit {
        let machine = Machine::new(settings.clone(), Tick::now());
        let circuit = Circuit {
            epoch: AtomicU64::new(machine.epoch().into()),
            step_end: AtomicU64::new(machine.step_end().0),
            shut_until: AtomicU64::new(0),
            successes: Successes::default(),
            slow_call: LiveDuration::default(),
            shown,
            meter,
            signal,
            locked: Mutex::new(Locked { machine, told: 0, observed: settings.observe_only }),
        };
        circuit.configure(Some(settings), stood_down);
        circuit
    }

    pub(crate) fn settings(&self) -> Arc<BreakerSettings> {
        self.locked.lock().machine.settings().clone()
    }

    /// Takes `settings`, or else keeps those that it has.
    pub(crate) fn configure(&self, settings: Option<Arc<BreakerSettings>>, stood_down: bool) {
        let now = Tick::now();
        self.update(self.locked.lock(), now, |machine| {
            let settings = settings.unwrap_or_else(|| machine.settings().clone());
            self.slow_call.set(settings.slow_call);
            self.meter.set_observe_only(settings.observe_only);
            machine.configure(settings, stood_down, now);
        });
    }

    pub(crate) fn state(&self) -> BreakerState {
        self.locked.lock().machine.state(Tick::now())
    }

    /// Until when calls are rejected, unless every call goes through.
    pub(crate) fn shut_until(&self) -> Option<Tick> {
        (self.epoch.load(Acquire) >= SHUT).then(|| Tick(self.shut_until.load(Relaxed)))
    }

    /// Lets a call in, or says until when none will be.
    #[inline]
    pub(crate) fn admit(&self) -> Result<Pass, Tick> {
        match u32::try_from(self.epoch.load(Acquire)) {
            Ok(epoch) => Ok(Pass { epoch, trial: 0 }),
            Err(_) => self.admit_trial(),
        }
    }

    #[cold]
    fn admit_trial(&self) -> Result<Pass, Tick> {
        let now = Tick::now();
        match self.shut_until() {
            Some(until) if now < until => Err(until),
            _ => self.update(self.locked.lock(), now, |machine| machine.admit(now)),
        }
    }

    #[cold]
    pub(crate) fn rejection(&self, until: Tick) -> Rejection {
        let wait = until.time_left();
        self.meter.rejection(RejectionKind::BreakerOpen).with_retry_after(wait)
    }

    #[inline]
    fn is_slow(&self, latency: Duration) -> bool {
        self.slow_call.get().is_some_and(|slow| latency >= slow)
    }

    /// Notes a good answer, or a good head: a body can last for hours, and failures meanwhile must
    /// not look like a streak. Returns whether that counted it as a success.
    #[inline]
    pub(crate) fn note_good(&self, pass: Pass, latency: Duration, now: Tick) -> bool {
        if now.0 >= self.step_end.load(Relaxed) {
            self.slide(now);
        }
        let is_routine = pass.trial == 0 && !self.is_slow(latency);
        let counted = is_routine && self.epoch.load(Relaxed) == pass.epoch.into();
        self.successes.note(now, latency, counted);
        counted
    }

    /// Records an outcome that [`note_good`](Self::note_good) has not counted.
    #[cold]
    pub(crate) fn record(&self, pass: Pass, outcome: Outcome, latency: Duration, now: Tick) {
        let slow = self.is_slow(latency);
        if (pass.trial != 0 || outcome != Outcome::Ignored)
            && self.update(self.locked.lock(), now, |it| it.record(pass, outcome, slow, now))
        {
            self.meter.count(Event::Opened);
        }
    }

    #[cold]
    fn slide(&self, now: Tick) {
        // Whoever holds the lock is sliding the window anyway.
        if let Some(locked) = self.locked.try_lock() {
            self.update(locked, now, |_| ());
        }
    }

    pub(crate) fn close_if_due(&self) -> bool {
        let now = Tick::now();
        self.update(self.locked.lock(), now, |machine| {
            let state = machine.state(now);
            if state == BreakerState::HalfOpen {
                machine.recover(now);
            }
            state != BreakerState::Open
        })
    }

    pub(crate) fn force(&self, state: BreakerState) {
        let now = Tick::now();
        self.update(self.locked.lock(), now, |machine| machine.force(state, now));
    }

    fn update<R>(
        &self,
        mut locked: MutexGuard<'_, Locked>,
        now: Tick,
        change: impl FnOnce(&mut Machine) -> R,
    ) -> R {
        let Locked { machine, told, observed } = &mut *locked;
        let fresh = (self.successes.total() - *told).max(0);
        *told += fresh;
        machine.catch_up(fresh as u64, now);
        let result = change(machine);
        self.step_end.store(machine.step_end().0, Relaxed);

        let shut = machine.shut();
        let epoch = u64::from(machine.epoch()) + shut.map_or(0, |_| SHUT);
        let until = shut.map_or(0, |(until, _)| until.0);
        let observes = machine.settings().observe_only;
        if (epoch, until, observes)
            != (self.epoch.load(Relaxed), self.shut_until.load(Relaxed), *observed)
        {
            *observed = observes;
            if let Some(shown) = &self.shown {
                shown.set(machine.state(now), Tick(until));
            }
            self.shut_until.store(until, Relaxed);
            self.epoch.store(epoch, Release);
            let announcement = match shut {
                Some((until, reason)) => self.report_shut(machine.settings(), until, reason),
                None => self.signal.set(Status::healthy()),
            };
            // Whoever reads the log may look at this breaker.
            drop(locked);
            drop(announcement);
        }
        result
    }

    fn report_shut(
        &self,
        settings: &BreakerSettings,
        until: Tick,
        reason: &str,
    ) -> seawall_core::Announcement {
        let status = match (settings.observe_only, &settings.key) {
            (true, _) => Status::degraded(format!("breaker would be open: {reason}")),
            (_, Some(_)) => Status::degraded(format!("breaker open for one key: {reason}")),
            _ => Status::down(format!("breaker open: {reason}")),
        };
        // One key may never be called again, and must not leave the resource degraded for ever.
        let then = if settings.key.is_some() { Health::Healthy } else { Health::Degraded };
        let why = if then == Health::Healthy { "" } else { "breaker half open" };
        self.signal.set_until(status, until, then, why)
    }
}
