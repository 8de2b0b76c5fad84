//! Callers who come when they like, however the service is doing.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

/// Runs `count` visits, begun evenly over `span`. Each is timed from when it was due.
pub(crate) async fn arrive<F>(
    count: u32,
    span: Duration,
    visit: impl Fn(u32) -> F,
) -> Vec<(Duration, F::Output)>
where
    F: Future<Output: Send> + Send + 'static,
{
    let (start, mut visits) = (Instant::now(), JoinSet::new());
    for number in 0..count {
        let (due, visit) = (start + span * number / count, visit(number));
        if due > Instant::now() {
            sleep_until(due).await;
        }
        visits.spawn(async move {
            let outcome = visit.await;
            (due.elapsed(), outcome)
        });
    }
    visits.join_all().await
}
