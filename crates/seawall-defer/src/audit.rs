//! Routine checks of the program's own invariants.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::meter::{Event, Meter};
use seawall_core::{BoxError, Health, Resource, SettingError, Signal, Status};

use crate::{Job, Run, Scheduler};

/// How many notes a report keeps, and how many bytes of each.
const MOST_NOTES: usize = 32;
const LONGEST_NOTE: usize = 256;

/// What one run of an audit found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditReport {
    /// How many faults it put right.
    pub repaired: u64,
    /// How many faults it left.
    pub broken: u64,
    /// The first 32 faults, each cut at 256 bytes.
    pub notes: Vec<String>,
    /// The worst that it said of the resource.
    pub status: Status,
}

/// A view of an audit that [`Scheduler::audit`] has added. Dropping it does not stop the audit.
#[derive(Clone, Debug)]
pub struct Audit(Arc<Mutex<Option<AuditReport>>>);

impl Audit {
    /// What the last complete run found.
    pub fn last_report(&self) -> Option<AuditReport> {
        self.0.lock().clone()
    }
}

/// What the runs of one audit share.
#[derive(Debug)]
struct Auditor {
    name: String,
    meter: Meter,
    signal: Signal,
    /// What the signal says.
    said: Mutex<Health>,
}

/// One run of an audit, which is told what the run finds.
#[derive(Clone, Debug)]
pub struct AuditRun {
    run: Run,
    auditor: Arc<Auditor>,
    report: Arc<Mutex<AuditReport>>,
}

impl AuditRun {
    /// Gives way to traffic, as [`Run::checkpoint`] does.
    pub async fn checkpoint(&self) {
        self.run.checkpoint().await;
    }

    /// A fault has been put right. The resource stays healthy.
    pub fn repaired(&self, what: impl Display) {
        self.found(what, Health::Healthy, Event::Repaired);
    }

    /// A fault remains, but is contained, for example by marking its data. The resource stays
    /// healthy.
    pub fn contained(&self, what: impl Display) {
        self.found(what, Health::Healthy, Event::Failure);
    }

    /// A fault remains. The resource is degraded from now until a complete run finds none.
    pub fn degraded(&self, what: impl Display) {
        self.found(what, Health::Degraded, Event::Failure);
    }

    /// A fault makes the resource unfit for use. It is down from now until a complete run finds
    /// none such, so its guards reject calls.
    pub fn down(&self, what: impl Display) {
        self.found(what, Health::Down, Event::Failure);
    }

    fn found(&self, what: impl Display, health: Health, event: Event) {
        let Auditor { name, meter, signal, said } = &*self.auditor;
        let mut note = what.to_string();
        note.truncate(note.floor_char_boundary(LONGEST_NOTE));
        meter.count(event);

        let mut report = self.report.lock();
        let is_repaired = event == Event::Repaired;
        *(if is_repaired { &mut report.repaired } else { &mut report.broken }) += 1;
        // Announced on drop, once the locks are released.
        let mut announcement = None;
        if health > report.status.health {
            report.status.health = health;
            report.status.reason = format!("audit {name}: {note}").into();
            let mut said = said.lock();
            if health > *said {
                (*said, announcement) = (health, Some(signal.set(report.status.clone())));
            }
        }
        if report.notes.len() < MOST_NOTES {
            report.notes.push(note);
        }
        drop(report);
        drop(announcement);
    }

    fn conclude(self) -> AuditReport {
        let Auditor { name, meter, signal, said } = &*self.auditor;
        let report = self.report.lock().clone();
        *said.lock() = report.status.health;
        signal.set(report.status.clone());
        if let Some(first) = report.notes.first() {
            let AuditReport { repaired, broken, .. } = report;
            tracing::warn!(target: "seawall", audit = name, repaired, broken, first, "an audit found faults");
        } else {
            meter.count(Event::Success);
        }
        report
    }
}

impl Scheduler {
    /// Adds a periodic job that checks the invariants of `resource`. It is deferred, paused and
    /// removed like any other, and removing it withdraws what it said of the resource.
    ///
    /// A run that fails or panics has not shown that all is well, so it improves nothing.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), seawall_core::BoxError> {
    /// use seawall_core::{Health, Registry};
    /// use seawall_defer::{Job, Scheduler};
    /// use std::time::Duration;
    ///
    /// # async fn balance() -> std::io::Result<i64> { Ok(3) }
    /// let registry = Registry::new();
    /// let (scheduler, ledger) = (Scheduler::new(&registry), registry.resource("ledger"));
    /// scheduler.audit(Job::every("balance", Duration::from_secs(60)), &ledger, async |run| {
    ///     if balance().await? != 0 {
    ///         run.down("debits and credits differ");
    ///     }
    ///     Ok(())
    /// })?;
    ///
    /// tokio::time::sleep(Duration::from_secs(1)).await;
    /// assert_eq!(ledger.status().health, Health::Down);
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn audit<F, Fut>(
        &self,
        job: Job,
        resource: &Resource,
        check: F,
    ) -> Result<Audit, SettingError>
    where
        F: Fn(AuditRun) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        SettingError::require(job.period.is_some(), "period", "must be set for an audit")?;
        let auditor = Arc::new(Auditor {
            name: job.name.clone(),
            meter: Meter::new(resource, "audit"),
            signal: resource.signal(),
            said: Mutex::default(),
        });
        let audit = Audit(Arc::default());
        let last = audit.0.clone();
        self.add(job, move |run| {
            let run = AuditRun { run, auditor: auditor.clone(), report: Arc::default() };
            let (checking, last) = (check(run.clone()), last.clone());
            async move {
                checking.await?;
                let report = run.conclude();
                *last.lock() = Some(report);
                Ok(())
            }
        })?;
        Ok(audit)
    }
}
