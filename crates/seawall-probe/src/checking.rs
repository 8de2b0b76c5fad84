//! The task that runs a check.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use seawall_core::{BoxError, HealthCheck};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::Probe;
use crate::judge::Judge;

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
        let mut changes = self.0.changes.subscribe();
        let (mut judge, mut task) = (Judge::new(self), JoinSet::new());
        task.spawn(async move {
            loop {
                if judge.wants_a_check() {
                    let mut ended = pin!(HealthCheck::once(judge.orders.settings.timeout, || {
                        let run = check();
                        async { run.await.map(drop).map_err(|it| it.into().to_string()) }
                    }));
                    let ended = loop {
                        match or_change(&mut ended, &mut changes).await {
                            Some(ended) => break ended,
                            None => judge.take_orders(),
                        }
                    };
                    judge.note(ended.unwrap_or_else(|why| Err(why.into())));
                }
                let (since, spread) = (Instant::now(), 0.9 + fastrand::f64() / 5.0);
                let due = |judge: &Judge| since + judge.orders.settings.interval.mul_f64(spread);
                while or_change(sleep_until(due(&judge)), &mut changes).await.is_none() {
                    judge.take_orders();
                }
            }
        });
        Probing { _task: task }
    }
}

/// Waits for the first of `future` and a change of orders. `None` stands for the change.
async fn or_change<F: Future>(future: F, changes: &mut watch::Receiver<()>) -> Option<F::Output> {
    let (mut future, mut changed) = (pin!(future), pin!(changes.changed()));
    poll_fn(|cx| match changed.as_mut().poll(cx) {
        Poll::Ready(_) => Poll::Ready(None),
        Poll::Pending => future.as_mut().poll(cx).map(Some),
    })
    .await
}
