//! A routine job gives way at its checkpoints while a dependency that it needs is down.

use std::time::Duration;

use seawall::defer::{DeferSettings, Job};
use seawall::{BoxError, Seawall, Status};
use tokio::time::{Instant, sleep};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (wall, start) = (Seawall::new(), Instant::now());
    let (database, scheduler) = (wall.registry().resource("database"), wall.scheduler());

    let report = Job::once("report").defer(DeferSettings::default().need("database"));
    scheduler.add(report, move |run| async move {
        for page in 1..=4 {
            println!("page {page} at {:.1} s", start.elapsed().as_secs_f64());
            sleep(Duration::from_millis(100)).await;
            run.checkpoint().await;
        }
        Ok(())
    })?;

    sleep(Duration::from_millis(150)).await;
    database.set_override(Status::down("failing over"), Some(Duration::from_secs(1)));
    while !scheduler.jobs().is_empty() {
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
