//! Writes are queued in a file while the database is down, and reach it in order afterwards.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seawall::write_behind::{FileStore, WriteBehind, WriteBehindSettings};
use seawall::{BoxError, Rejection, RejectionKind, Seawall, Status};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (wall, directory) = (Seawall::new(), tempfile::tempdir()?);
    let (settings, database) = (WriteBehindSettings::default(), wall.registry().resource("ledger"));
    // A real queue needs a place that outlasts the process.
    let store = FileStore::open(directory.path().join("ledger.queue"))?;
    let queue = WriteBehind::open(wall.registry(), "ledger", settings, store).await?;

    let (health, applied) = (database.clone(), Arc::new(Mutex::new(HashSet::new())));
    let ledger = queue.function(
        |(account, _): &(String, i64)| Some(account.clone()),
        async move |(account, amount), id| {
            if health.down_until().is_some() {
                return Err(Rejection::new(RejectionKind::DependencyDown, "ledger"));
            }
            // A write may be delivered twice. A real ledger keeps its key in the same transaction.
            if applied.lock().unwrap().insert(id) {
                println!("  the ledger adds {amount} to {account}");
            }
            Ok(())
        },
    );

    for amount in 1..=4 {
        let written = ledger.write(("ada".into(), amount)).await?;
        println!("{amount} is {}", if written.is_queued() { "queued" } else { "applied" });
        if amount == 1 {
            database.set_override(Status::down("failing over"), Some(Duration::from_millis(500)));
        }
    }
    // Writes that kept failing are parked, and wait for an operator.
    println!("{} writes are left", queue.drained().await?.writes);
    queue.close().await;
    Ok(())
}
