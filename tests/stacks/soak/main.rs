//! Every pattern at once on real sockets, under faults and changing rules.
//!
//! A round is a storm and then a calm, in which the service must recover and come to rest. The seed
//! fixes what callers ask and how the rules change, though not how threads interleave.

mod callers;
mod changes;
mod coverage;
mod dependency;
#[path = "../echo.rs"]
mod echo;
mod edge;
mod levels;
mod record;
mod round;
mod routes;
mod shutdown;

use std::time::Duration;

use tokio::time::Instant;

use echo::proto;
use levels::Levels;
use record::{RECORD, eventually};
use round::Scene;

const FEWEST_ROUNDS: usize = 6;
/// A short run goes on for up to so many rounds, until everything has occurred.
const ROUNDS_TO_COVER: usize = 100;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_service_stays_whole_under_faults_and_changing_rules() {
    let (seed, length) = (setting("SOAK_SEED", 1), Duration::from_secs(setting("SOAK_SECONDS", 0)));
    println!("seed {seed}");
    record::note_stray_panics();
    let mut scene = Scene::start(seed).await;
    let (began, mut levels) = (Instant::now(), Vec::new());
    while began.elapsed() < length
        || levels.len() < FEWEST_ROUNDS
        || (levels.len() < ROUNDS_TO_COVER && !coverage::missing(&scene.wall).is_empty())
    {
        scene.storm().await;
        scene.calm().await;
        let (now, missing) = (Levels::now(), coverage::missing(&scene.wall));
        println!("after {:.1?}: {now:?}, yet to occur: {missing:?}", began.elapsed());
        levels.push(now);
    }
    println!("{} rounds in {:.0?}: {:#?}", levels.len(), began.elapsed(), RECORD.lock().seen);
    assert_eq!(coverage::missing(&scene.wall), [""; 0], "these never occurred");
    levels::assert_flat(&levels);

    let wall = scene.wall.downgrade();
    shutdown::assert_drains(scene).await;
    eventually("the Seawall and every task end", async || {
        let left = (wall.upgrade().is_some(), levels::tasks());
        (left != (false, 0)).then_some(left)
    })
    .await;
    record::assert_no_violations();
}
