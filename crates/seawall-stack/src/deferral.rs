//! The handles for work that can wait.

use seawall_core::names;
use seawall_defer::{Defer, JobStatus, Scheduler};

use crate::edition::Edition;
use crate::named::{Change, table};
use crate::{Rules, Seawall};

impl Seawall {
    /// The deferral called `name`, whose layer holds calls back while a server is under high
    /// pressure or a dependency that its rules name is down.
    pub fn defer(&self, name: &str) -> Defer {
        self.ruled(table!(defer), name, |it| Defer::new(self.registry(), name, it), Defer::update)
    }

    /// The scheduler for routine jobs, which give way to this service's traffic. They run for as
    /// long as this `Seawall` or a handle to the scheduler is kept.
    pub fn scheduler(&self) -> Scheduler {
        let hold = |scheduler: &Scheduler, rules: &Rules| {
            let jobs = rules.job.clone();
            scheduler
                .hold_where(move |name| names::find(&jobs, name).is_some_and(|job| job.paused));
        };
        let build = |edition: &Edition| {
            let scheduler = Scheduler::new(self.registry());
            hold(&scheduler, &edition.rules);
            Ok(scheduler)
        };
        self.named("scheduler", "", build, move |scheduler, _, Change { before, next, .. }| {
            if before.rules.job != next.rules.job {
                hold(scheduler, &next.rules);
            }
            Ok(())
        })
    }

    /// How each job stands. Unlike [`scheduler`](Self::scheduler), this registers nothing.
    #[doc(hidden)]
    pub fn jobs(&self) -> Vec<JobStatus> {
        self.0.named.all::<Scheduler>("scheduler").values().flat_map(Scheduler::jobs).collect()
    }
}
