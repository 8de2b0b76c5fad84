//! When a job runs, and where it stands.

use std::time::Duration;

use crate::DeferSettings;

/// When a job runs.
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) name: String,
    pub(crate) period: Option<Duration>,
    pub(crate) delay: Duration,
    pub(crate) settings: DeferSettings,
    pub(crate) switch: Option<String>,
}

impl Job {
    /// A job that runs once, as soon as it may.
    pub fn once(name: impl Into<String>) -> Job {
        Job {
            name: name.into(),
            period: None,
            delay: Duration::ZERO,
            settings: DeferSettings::default(),
            switch: None,
        }
    }

    /// A job that runs as soon as it may, and then once a `period`. Runs never overlap, and those
    /// that were missed are not made up for.
    pub fn every(name: impl Into<String>, period: Duration) -> Job {
        Job { period: Some(period), ..Job::once(name) }
    }

    /// Puts the first run off by `delay`.
    #[must_use]
    pub fn after(self, delay: Duration) -> Job {
        Job { delay, ..self }
    }

    /// Says what the job needs, and how long a run may be deferred in all.
    #[must_use]
    pub fn defer(self, settings: DeferSettings) -> Job {
        Job { settings, ..self }
    }

    /// Holds the job, before a run and at its checkpoints, for as long as the switch called `name`
    /// is off. That time does not count as deferral, so `longest` does not end it.
    #[must_use]
    pub fn switch(self, name: impl Into<String>) -> Job {
        Job { switch: Some(name.into()), ..self }
    }
}

/// Where a job stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JobState {
    /// Its next run is not due yet.
    #[default]
    Scheduled,
    /// It is giving way, before a run or at a checkpoint.
    Deferred,
    /// It is held by [`Scheduler::pause`](crate::Scheduler::pause) or
    /// [`Scheduler::hold`](crate::Scheduler::hold).
    Paused,
    /// It is held by its [switch](Job::switch).
    SwitchedOff,
    /// It is running.
    Running,
}

/// A job at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobStatus {
    /// Its name.
    pub name: String,
    /// Where it stands.
    pub state: JobState,
    /// Whether [`Scheduler::pause`](crate::Scheduler::pause) applies to it, even if it has not
    /// come to a stop yet.
    pub is_paused: bool,
    /// The same for [`Scheduler::hold`](crate::Scheduler::hold).
    pub is_held: bool,
    /// How many runs have ended, well or not.
    pub runs: u64,
    /// Why the last run failed, if it did.
    pub last_error: Option<String>,
}
