//! A storm, and the calm after it.

use std::sync::Arc;

use fastrand::Rng;
use futures_util::future::join_all;
use parking_lot::Mutex;
use seawall::Seawall;
use seawall_testkit::ms;
use tempfile::TempDir;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;

use crate::callers::{Ask, Caller, Outcome};
use crate::changes::Changes;
use crate::dependency::{Dependency, Mood};
use crate::edge::Edge;
use crate::levels::busy_gauges;
use crate::record::{RECORD, eventually};
use crate::routes::ROUTES;

const CALLERS: usize = 32;
const REQUESTS_EACH: usize = 12;
const UPSETS: usize = 16;

pub(crate) struct Scene {
    pub(crate) wall: Seawall,
    pub(crate) edge: Edge,
    pub(crate) dependencies: [Dependency; 2],
    pub(crate) changes: Arc<Mutex<Changes>>,
    pub(crate) random: Rng,
    _folder: TempDir,
}

impl Scene {
    pub(crate) async fn start(seed: u64) -> Scene {
        let (mut random, folder) = (Rng::with_seed(seed), TempDir::new().unwrap());
        let mut changes = Changes::new(&folder.path().join("ledger.queue"), random.fork());
        let wall = Seawall::new().allow_faults();
        wall.update(changes.usual()).unwrap();
        let dependencies = [(); 2].map(|()| Dependency::start(random.fork()));
        let edge = Edge::start(&wall, &dependencies.each_ref().map(Dependency::url)).await;
        assert_eq!(wall.unused_rules(), [""; 0]);
        Scene {
            wall,
            edge,
            dependencies,
            changes: Arc::new(changes.into()),
            random,
            _folder: folder,
        }
    }

    pub(crate) async fn storm(&mut self) {
        let (caller, mut callers) = (Caller::of(&self.edge), JoinSet::new());
        for _ in 0..CALLERS {
            callers.spawn(caller.clone().pester(REQUESTS_EACH, self.random.fork()));
        }
        self.dependencies.iter_mut().for_each(|it| it.set(Mood::Flaky));
        for _ in 0..UPSETS {
            let dependency = &mut self.dependencies[self.random.usize(..2)];
            match self.random.u8(..10) {
                0 => dependency.kill().await,
                1 => dependency.set(Mood::Overloaded),
                2 => dependency.reset_connections(),
                3..7 => dependency.set(Mood::Flaky),
                _ => {}
            }
            // On a thread of its own, so that it races with the calls.
            let (wall, changes) = (self.wall.clone(), self.changes.clone());
            spawn_blocking(move || changes.lock().make_one(&wall)).await.unwrap();
            sleep(ms(20)).await;
        }
        callers.join_all().await;
    }

    pub(crate) async fn calm(&mut self) {
        self.wall.update(self.changes.lock().usual()).unwrap();
        self.dependencies.iter_mut().for_each(|it| it.set(Mood::Well));
        let caller = &Caller::of(&self.edge);
        let recovery = |route, mut random| {
            eventually("every route recovers", async move || {
                let outcome = caller.ask(Ask::harmless(route, &mut random)).await;
                (outcome != Outcome::Own).then_some((route, outcome))
            })
        };
        join_all(ROUTES.map(|route| recovery(route, self.random.fork()))).await;
        come_to_rest(&self.wall).await;

        // A rate limit's places have no gauge. If one had leaked, a limit of one would stay full.
        let usual = self.changes.lock().usual();
        let mut narrow = usual.clone();
        narrow.server.get_mut("edge").unwrap().rate_limit[1].concurrency = Some(1);
        self.wall.update(narrow).unwrap();
        recovery("upload", self.random.fork()).await;
        self.wall.update(usual).unwrap();
    }
}

/// Waits until nothing is held or queued, and checks that no write was lost.
pub(crate) async fn come_to_rest(wall: &Seawall) {
    let queue = wall.write_behind("ledger").await.unwrap();
    eventually("all gauges are at zero", async || {
        queue.replay_all().await.unwrap();
        Some(busy_gauges(wall)).filter(|busy| !busy.is_empty())
    })
    .await;
    let lost: Vec<_> = {
        let record = &mut *RECORD.lock();
        let lost = record.acknowledged.difference(&record.delivered).copied().collect();
        (record.acknowledged, record.delivered, record.paid) = Default::default();
        lost
    };
    assert!(lost.is_empty(), "these writes were acknowledged and never delivered: {lost:?}");
}
