use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::future::Future;
use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::{BoxError, Registry, SettingError};
use tokio::task::AbortHandle;

use crate::run::{Pause, Runner};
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
    /// Locked after `jobs`.
    holds: Mutex<Holds>,
}

/// Says whether the job of a name is held.
struct Holds(Box<dyn Fn(&str) -> bool + Send>);

impl fmt::Debug for Holds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Holds")
    }
}

#[derive(Debug)]
struct Entry {
    job: Arc<Runner>,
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
        let holds = Mutex::new(Holds(Box::new(|_| false)));
        Scheduler(Arc::new(Inner { valves, jobs: Mutex::default(), holds }))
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
        let is_held = self.0.holds.lock().0(&name);
        let runner = Arc::new(Runner {
            signal: job.period.map(|_| valve.meter.resource().signal()),
            switch: job.switch.as_deref().map(|name| valve.registry.switch(name)),
            valve,
            paused: tokio::sync::watch::Sender::new(Pause { is_paused: false, is_held }),
            status: Mutex::new(JobStatus { name: name.clone(), ..JobStatus::default() }),
        });
        let (driven, scheduler, key) = (runner.clone(), Arc::downgrade(&self.0), name.clone());
        let task = tokio::spawn(async move {
            driven.clone().drive(job, work).await;
            let scheduler = scheduler.upgrade()?;
            let mut jobs = scheduler.jobs.lock();
            // Another job may have taken the name since this one last waited.
            jobs.get(&key).filter(|entry| Arc::ptr_eq(&entry.job, &driven))?;
            jobs.remove(&key)
        });
        jobs.insert(name, Entry { job: runner, task: task.abort_handle() });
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

    /// Holds the jobs with these `names`, also those added later, and no others. It is for the
    /// rules, and apart from [`pause`](Self::pause): a job runs only when neither applies.
    pub fn hold(&self, names: impl IntoIterator<Item: Into<String>>) {
        let names: BTreeSet<String> = names.into_iter().map(Into::into).collect();
        self.hold_where(move |name| names.contains(name));
    }

    /// As [`hold`](Self::hold), for the names that `is_held` picks. It must not call the scheduler.
    #[doc(hidden)]
    pub fn hold_where(&self, is_held: impl Fn(&str) -> bool + Send + 'static) {
        let jobs = self.0.jobs.lock();
        for (name, entry) in &*jobs {
            let is_held = is_held(name);
            entry.job.paused.send_modify(|pause| pause.is_held = is_held);
        }
        *self.0.holds.lock() = Holds(Box::new(is_held));
    }

    /// Stops the job, in the middle of a run if it is in one. Returns whether there was such a job.
    pub fn remove(&self, name: &str) -> bool {
        let removed = self.0.jobs.lock().remove(name);
        removed.is_some()
    }

    /// The jobs that still have a run to finish, by name.
    pub fn jobs(&self) -> Vec<JobStatus> {
        self.0.jobs.lock().values().map(|entry| entry.job.status()).collect()
    }

    fn set_paused(&self, name: &str, paused: bool) -> bool {
        let set = |entry: &Entry| entry.job.paused.send_modify(|it| it.is_paused = paused);
        self.0.jobs.lock().get(name).map(set).is_some()
    }
}
