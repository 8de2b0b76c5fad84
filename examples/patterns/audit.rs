//! A routine audit repairs what it can, and marks what it cannot.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;

use seawall::defer::Job;
use seawall::mark::Marks;
use seawall::{BoxError, Seawall};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let wall = Seawall::new();
    let (stock, scheduler) = (wall.registry().resource("stock"), wall.scheduler());
    let marks = Marks::for_items(&stock, Default::default())?;
    let counts = Arc::new([5, -1, 8, i32::MAX].map(AtomicI32::new));

    let marking = marks.clone();
    let job = Job::every("counts", Duration::from_secs(60));
    let audit = scheduler.audit(job, &stock, move |run| {
        let (counts, marks) = (counts.clone(), marking.clone());
        async move {
            for (item, count) in counts.iter().enumerate() {
                match count.fetch_max(0, Relaxed) {
                    ..0 => run.repaired(format_args!("item {item} was negative")),
                    1_000_000.. => {
                        marks.mark(item, "its count is absurd");
                        run.contained(format_args!("item {item} has an absurd count"));
                    }
                    _ => {}
                }
                run.checkpoint().await;
            }
            Ok(())
        }
    })?;

    while audit.last_report().is_none() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    println!("{:#?}\n{:?}", audit.last_report(), marks.list());
    Ok(())
}
