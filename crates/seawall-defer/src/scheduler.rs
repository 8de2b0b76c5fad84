use std::collections::BTreeMap;
use std::future::Future;
use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::{BoxError, Registry, SettingError};
use tokio::task::AbortHandle;

use crate::job::Shared;
use crate::valve::Valves;
use crate::{Job, JobStatus, Run};

/// Runs routine jobs that give way to traffic. Clones are the same scheduler, and its jobs stop
/// when the last is dropped.
///
/// Jobs report to the registry as the resource `jobs`. A failed run is logged and counted, and
/// while a periodic job's last run has failed, `jobs` is degraded.
#[derive(Clone, Debug)]
pub struct Scheduler(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    valves: Valves,
    jobs: Mutex<BTreeMap<String, Entry>>,
}

#[derive(Debug)]
struct Entry {
    job: Arc<Shared>,
    task: AbortHandle,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Scheduler {
    /// A scheduler that follows the pressure and health in `registry`.
    pub fn new(registry: &Registry) -> Scheduler {
        let valves = Valves::new(registry, &registry.resource("jobs"));
        Scheduler(Arc::new(Inner { valves, jobs: Mutex::default() }))
    }

    /// Adds a job, whose runs are the futures that `work` makes. Its name is free again once it has
    /// no more runs.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn add<F, Fut>(&self, job: Job, work: F) -> Result<(), SettingError>
    where
        F: Fn(Run) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        job.settings.validate()?;
        SettingError::positive(job.period, "period")?;
        let (name, mut jobs) = (job.name.clone(), self.0.jobs.lock());
        SettingError::require(
            !jobs.contains_key(&name),
            "name",
            &format!("{name:?} is a job already"),
        )?;

        let valve = self.0.valves.valve(job.settings.clone());
        let shared = Arc::new(Shared {
            signal: job.period.map(|_| valve.meter.resource().signal()),
            switch: job.switch.as_deref().map(|name| valve.registry.switch(name)),
            valve,
            paused: tokio::sync::watch::Sender::new(false),
            status: Mutex::new(JobStatus { name: name.clone(), ..JobStatus::default() }),
        });
        let (driven, scheduler, key) = (shared.clone(), Arc::downgrade(&self.0), name.clone());
        let task = tokio::spawn(async move {
            driven.drive(job, work).await;
            scheduler.upgrade().map(|scheduler| Scheduler(scheduler).remove(&key))
        });
        jobs.insert(name, Entry { job: shared, task: task.abort_handle() });
        Ok(())
    }

    /// Holds the job before its next run or at its next checkpoint, for however long it takes.
    /// Returns whether there is such a job.
    pub fn pause(&self, name: &str) -> bool {
        self.set_paused(name, true)
    }

    /// Ends a pause. Returns whether there is such a job.
    pub fn resume(&self, name: &str) -> bool {
        self.set_paused(name, false)
    }

    /// Stops the job, in the middle of a run if it is in one. Returns whether there was such a job.
    pub fn remove(&self, name: &str) -> bool {
        let removed = self.0.jobs.lock().remove(name);
        removed.is_some()
    }

    /// The jobs that still have a run to finish, by name.
    pub fn jobs(&self) -> Vec<JobStatus> {
        self.0.jobs.lock().values().map(|entry| entry.job.status.lock().clone()).collect()
    }

    fn set_paused(&self, name: &str, paused: bool) -> bool {
        self.0.jobs.lock().get(name).map(|entry| entry.job.paused.send_replace(paused)).is_some()
    }
}
