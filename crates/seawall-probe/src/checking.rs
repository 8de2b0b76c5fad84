//! The task that runs a check, and what it makes of the results.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::{BoxError, Health, Signal, Status};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Probe;

/// A running check. Dropping it stops the check, and gives the breaker its trials back.
#[derive(Debug)]
#[must_use = "the check stops when this is dropped"]
pub struct Probing {
    _task: JoinSet<()>,
}

impl Probe {
    /// Runs `check` in the background whenever it is needed. It must not go through this layer.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn start<F, Fut, T, E>(&self, check: F) -> Probing
    where
        F: Fn() -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        let (mut judge, check, mut task) = (Judge::new(self), Arc::new(check), JoinSet::new());
        task.spawn(async move {
            let settings = judge.probe.0.settings.clone();
            loop {
                if judge.wants_a_check() {
                    // A task of its own, so that a panic is only a failed check.
                    let (mut run, check) = (JoinSet::new(), check.clone());
                    run.spawn(async move {
                        check().await.map(drop).map_err(|it| it.into().to_string())
                    });
                    judge.note(match timeout(settings.timeout, run.join_next()).await {
                        Ok(Some(Ok(result))) => result,
                        Ok(_) => Err("the check panicked".into()),
                        Err(_) => Err("the check did not finish in time".into()),
                    });
                }
                sleep(settings.interval.mul_f64(0.9 + fastrand::f64() / 5.0)).await;
            }
        });
        Probing { _task: task }
    }
}

struct Judge {
    probe: Probe,
    signal: Signal,
    is_in_charge: bool,
    is_doubting: bool,
    is_down: bool,
    successes: u32,
    failures: u32,
}

impl Judge {
    fn new(probe: &Probe) -> Judge {
        let signal = probe.0.meter.resource().signal();
        let (is_in_charge, is_doubting, is_down, successes, failures) = Default::default();
        let mut judge = Judge {
            probe: probe.clone(),
            signal,
            is_in_charge,
            is_doubting,
            is_down,
            successes,
            failures,
        };
        if probe.0.settings.always {
            judge.take_charge();
        }
        judge
    }

    fn take_charge(&mut self) {
        set(&mut self.is_in_charge, true, &self.probe.0.checks);
        self.count(0);
    }

    fn count(&mut self, successes: u32) {
        self.successes = successes;
        let state = &self.probe.0;
        set(
            &mut self.is_doubting,
            self.is_in_charge && successes < state.settings.successes,
            &state.doubting,
        );
    }

    fn wants_a_check(&mut self) -> bool {
        let state = &self.probe.0;
        match (state.is_tripped(), state.settings.always) {
            _ if !self.is_in_charge => return true,
            (true, _) if !self.is_down => self.go_down("awaiting a good probe".into()),
            // An operator or another check has closed the breaker, which was the only reason.
            (false, false) if self.is_down => self.come_up(Status::healthy(), Tick::ZERO),
            _ => {}
        }
        self.is_down || self.probe.0.settings.always
    }

    fn note(&mut self, result: Result<(), String>) {
        let state = self.probe.0.clone();
        state.meter.count(if result.is_ok() { Event::Success } else { Event::Failure });
        if let Err(error) = result {
            self.failures = self.failures.saturating_add(1);
            self.count(0);
            if !self.is_in_charge {
                if self.failures == 1 {
                    let resource = state.meter.resource().name();
                    tracing::warn!(target: "seawall", resource, error, "its probe has never passed, so the breaker keeps its trials");
                }
            } else if self.failures == state.settings.failures
                || (self.is_down && self.failures == 1)
            {
                self.go_down(format!("the probe failed: {error}"));
            }
            return;
        }
        if !self.is_in_charge {
            self.take_charge();
        }
        self.failures = 0;
        self.count(self.successes.saturating_add(1));
        if !self.is_down || state.doubting.load(Relaxed) != 0 {
            return;
        }
        // Before the breaker closes, or the whole of the traffic would come in between.
        let ends = Tick::now() + state.settings.ramp;
        state.ramp_ends.store(ends.0, Relaxed);
        // The breaker's own backoff still holds, as a check can pass where real calls fail.
        if state.meter.observes() || state.breaker.as_ref().is_none_or(|it| it.close_if_due()) {
            self.come_up(Status::degraded("traffic is ramping up"), ends);
        }
    }

    fn go_down(&mut self, reason: String) {
        self.count(0);
        set(&mut self.is_down, true, &self.probe.0.down);
        let observes = self.probe.0.meter.observes();
        self.signal.set(if observes { Status::degraded(reason) } else { Status::down(reason) });
    }

    fn come_up(&mut self, status: Status, until: Tick) {
        self.failures = 0;
        set(&mut self.is_down, false, &self.probe.0.down);
        self.signal.set_until(status, until, Health::Healthy, "");
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        let state = &self.probe.0;
        set(&mut self.is_down, false, &state.down);
        set(&mut self.is_doubting, false, &state.doubting);
        set(&mut self.is_in_charge, false, &state.checks);
    }
}

/// Sets one check's `flag`, and keeps the `total` of such flags.
fn set(flag: &mut bool, value: bool, total: &AtomicU32) {
    let before = std::mem::replace(flag, value);
    total.fetch_add(u32::from(value).wrapping_sub(before.into()), Relaxed);
}
