//! The user's own periodic health checks.

use std::future::Future;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::{Resource, Status};

const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
const LONGEST_PERIOD: Duration = Duration::from_secs(365 * 86_400);
const SHORTEST_PATIENCE: Duration = Duration::from_secs(1);

/// A running health check. Dropping it stops the check and withdraws its result.
#[derive(Debug)]
#[must_use = "the check stops when this is dropped"]
pub struct HealthCheck {
    _task: JoinSet<()>,
}

impl HealthCheck {
    /// Runs one `check`. The error says that it panicked, or took longer than `patience`.
    pub async fn once<Fut>(
        patience: Duration,
        check: impl FnOnce() -> Fut,
    ) -> Result<Fut::Output, &'static str>
    where
        Fut: Future<Output: Send> + Send + 'static,
    {
        const PANICKED: &str = "the health check panicked";
        let mut run = JoinSet::new();
        run.spawn(catch_unwind(AssertUnwindSafe(check)).map_err(|_| PANICKED)?);
        let ended = timeout(patience, run.join_next()).await;
        let ended = ended.map_err(|_| "the health check did not finish in time")?;
        ended.and_then(Result::ok).ok_or(PANICKED)
    }
}

impl Resource {
    /// Runs `check` now and then once a `period`, and reports what it returns. A check that
    /// panics, or takes longer than both the period and a second, reports the resource down.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn check<F, Fut>(&self, period: Duration, mut check: F) -> HealthCheck
    where
        F: FnMut() -> Fut + Send + 'static,
        Fut: Future<Output = Status> + Send + 'static,
    {
        let signal = self.signal();
        let period = period.clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut ticks = interval(period);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                let ended = HealthCheck::once(period.max(SHORTEST_PATIENCE), &mut check).await;
                signal.set(ended.unwrap_or_else(Status::down));
            }
        });
        HealthCheck { _task: task }
    }
}
