//! Runs one job, and has each run give way.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::{BoxError, Priority, Signal, Status, Switch, context, redact};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::valve::Valve;
use crate::{Job, JobState, JobStatus};

/// The two grounds for a pause, each of which is lifted by itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pause {
    pub(crate) is_paused: bool,
    pub(crate) is_held: bool,
}

impl Pause {
    fn applies(&self) -> bool {
        self.is_paused || self.is_held
    }
}

/// What a job's task, its runs and its scheduler share.
#[derive(Debug)]
pub(crate) struct Runner {
    pub(crate) valve: Arc<Valve>,
    pub(crate) switch: Option<Switch>,
    pub(crate) paused: watch::Sender<Pause>,
    pub(crate) status: Mutex<JobStatus>,
    pub(crate) signal: Option<Signal>,
}

/// One run of a job. Its calls have background priority.
#[derive(Clone, Debug)]
pub struct Run {
    job: Arc<Runner>,
    /// How much longer this run may be deferred.
    patience: Arc<Mutex<Duration>>,
}

impl Run {
    /// Waits here while the job is paused, is switched off or should give way. Once a run has been
    /// deferred for its longest time in all, only a pause or its switch holds it.
    pub async fn checkpoint(&self) {
        let Runner { valve, paused, status, .. } = &*self.job;
        tokio::task::consume_budget().await;
        loop {
            if paused.borrow().applies() {
                status.lock().state = JobState::Paused;
                let _ = paused.subscribe().wait_for(|pause| !pause.applies()).await;
            }
            if let Some(switch) = self.job.switch_if_off() {
                status.lock().state = JobState::SwitchedOff;
                valve.registry.subscribe().watch(|_| switch.is_on().then_some(())).await;
                continue;
            }
            let (began, patience) = (Tick::now(), *self.patience.lock());
            let must_wait = !patience.is_zero() && !valve.is_open();
            let Some(place) = must_wait.then(|| valve.join(u32::MAX)).flatten() else { break };
            status.lock().state = JobState::Deferred;
            place.wait(began + patience).await;
            *self.patience.lock() = patience.saturating_sub(Tick::now().since(began));
            if !paused.borrow().applies() && self.job.switch_if_off().is_none() {
                break;
            }
        }
        status.lock().state = JobState::Running;
    }
}

impl Runner {
    pub(crate) fn status(&self) -> JobStatus {
        let Pause { is_paused, is_held } = *self.paused.borrow();
        JobStatus { is_paused, is_held, ..self.status.lock().clone() }
    }

    fn switch_if_off(&self) -> Option<&Switch> {
        self.switch.as_ref().filter(|switch| !switch.is_on())
    }

    /// Runs the job until it has no more runs.
    pub(crate) async fn drive<F, Fut>(self: Arc<Self>, job: Job, work: F)
    where
        F: Fn(Run) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        let work = Arc::new(work);
        let mut due = Some(Tick::now() + job.delay);
        while let Some(at) = due {
            tokio::time::sleep_until(at.instant()).await;
            let run =
                Run { job: self.clone(), patience: Arc::new(Mutex::new(job.settings.longest)) };
            run.checkpoint().await;
            due = job.period.map(|period| Tick::now() + period);

            // A task of its own keeps a panic from ending the job.
            let (mut task, work) = (JoinSet::new(), work.clone());
            task.spawn(context::with_priority(
                Priority::Background,
                async move { work(run).await },
            ));
            self.report(match task.join_next().await {
                Some(Ok(result)) => result.err().map(|error| error.to_string()),
                Some(Err(panic)) => Some(panic.to_string()),
                None => None,
            });
        }
    }

    fn report(&self, error: Option<String>) {
        let error = error.as_deref().map(redact);
        let mut status = self.status.lock();
        (status.state, status.runs, status.last_error) =
            (JobState::Scheduled, status.runs + 1, error.clone());
        let name = status.name.clone();
        drop(status);
        self.valve.meter.count(if error.is_some() { Event::Failure } else { Event::Success });
        if let Some(error) = &error {
            tracing::error!(target: "seawall", job = name, error, "a job failed");
        }
        if let Some(signal) = &self.signal {
            signal.set(error.map_or(Status::healthy(), |error| {
                Status::degraded(format!("job {name} failed: {error}"))
            }));
        }
    }
}
