//! The task that runs a check, and what it makes of the results.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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
    is_down: bool,
    successes: u32,
    failures: u32,
}

impl Judge {
    fn new(probe: &Probe) -> Judge {
        probe.0.checks.fetch_add(1, Relaxed);
        let signal = probe.0.meter.resource().signal();
        Judge { probe: probe.clone(), signal, is_down: false, successes: 0, failures: 0 }
    }

    fn wants_a_check(&mut self) -> bool {
        let state = &self.probe.0;
        match (state.is_tripped(), state.settings.always) {
            (true, _) if !self.is_down => self.go_down("awaiting a good probe".into()),
            // An operator has closed the breaker, which was the only reason.
            (false, false) if self.is_down => self.come_up(Status::healthy(), Tick::ZERO),
            _ => {}
        }
        self.is_down || self.probe.0.settings.always
    }

    fn note(&mut self, result: Result<(), String>) {
        let state = self.probe.0.clone();
        state.meter.count(if result.is_ok() { Event::Success } else { Event::Failure });
        if let Err(error) = result {
            (self.successes, self.failures) = (0, self.failures.saturating_add(1));
            if self.failures == state.settings.failures || (self.is_down && self.failures == 1) {
                self.go_down(format!("the probe failed: {error}"));
            }
            return;
        }
        (self.successes, self.failures) = (self.successes.saturating_add(1), 0);
        if !self.is_down || self.successes < state.settings.successes {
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
        self.successes = 0;
        if !std::mem::replace(&mut self.is_down, true) {
            self.probe.0.down.fetch_add(1, Relaxed);
        }
        let observes = self.probe.0.meter.observes();
        self.signal.set(if observes { Status::degraded(reason) } else { Status::down(reason) });
    }

    fn come_up(&mut self, status: Status, until: Tick) {
        (self.is_down, self.failures) = (false, 0);
        self.probe.0.down.fetch_sub(1, Relaxed);
        self.signal.set_until(status, until, Health::Healthy, "");
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        self.probe.0.down.fetch_sub(self.is_down.into(), Relaxed);
        self.probe.0.checks.fetch_sub(1, Relaxed);
    }
}
