//! Queries find a database gone. A ping finds it back, so no user's query has to be the trial.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use seawall::{BoxError, Seawall};

static IS_UP: AtomicBool = AtomicBool::new(true);

async fn query() -> Result<(), BoxError> {
    if IS_UP.load(Relaxed) { Ok(()) } else { Err("connection refused".into()) }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let wall = Seawall::from_toml("client.db.probe = { interval = '100ms', ramp = '300ms' }")?;
    let (db, mut changes) = (wall.client("db"), wall.registry().subscribe());
    let _probing = db.probe(query);

    tokio::time::sleep(Duration::from_millis(50)).await;
    IS_UP.store(false, Relaxed);
    for _ in 0..10 {
        let _ = db.run(query()).await;
    }
    tokio::time::sleep(Duration::from_millis(1500)).await;
    IS_UP.store(true, Relaxed);
    loop {
        let status = changes.next().await.status;
        println!("{:?} {}", status.health, status.reason);
        if status.health == seawall::Health::Healthy {
            return db.run(query()).await;
        }
    }
}
