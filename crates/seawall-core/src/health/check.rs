//! The user's own periodic health checks.

use std::future::Future;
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
pub struct Check {
    _task: JoinSet<()>,
}

impl Resource {
    /// Runs `check` now and then once a `period`, and reports what it returns. A check that
    /// panics, or takes longer than both the period and a second, reports the resource down.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn check<F, Fut>(&self, period: Duration, mut check: F) -> Check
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
                let mut run = JoinSet::new();
                run.spawn(check());
                signal.set(match timeout(period.max(SHORTEST_PATIENCE), run.join_next()).await {
                    Ok(Some(Ok(status))) => status,
                    Ok(_) => Status::down("the health check panicked"),
                    Err(_) => Status::down("the health check did not finish in time"),
                });
            }
        });
        Check { _task: task }
    }
}
