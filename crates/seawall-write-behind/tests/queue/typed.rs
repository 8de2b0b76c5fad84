//! When writes are queued, how they are drained, and what is parked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use futures_util::future::join_all;
use parking_lot::Mutex;
use seawall_core::switch::Mode;
use seawall_core::{Degraded, Health, Pressure, Priority, Rate, Registry, Rejection, Status};
use seawall_core::{RejectionKind, context, degraded};
use seawall_testkit::{ms, rejection, secs, timed};
use seawall_write_behind::{Position, WriteBehind, WriteBehindSettings, Written};
use tokio::time::{Instant, sleep};

use crate::memory::Memory;
use crate::support::{Rig, always};

#[tokio::test(start_paused = true)]
async fn queues_only_under_strain() {
    let settings = WriteBehindSettings::default().switch("direct".to_string());
    let rig = Rig::new(settings, Memory::default()).await;
    assert!(!rig.is_queued((0, 0)).await);
    rig.registry.server("shop").set_pressure(Pressure::High);
    assert_eq!(degraded::watched(rig.is_queued((1, 0))).await, (true, Some(Degraded::Queued)));
    rig.registry.server("shop").set_pressure(Pressure::Normal);
    rig.registry.switch("direct").set(Mode::Off, None);
    assert!(rig.is_queued((2, 0)).await);
    rig.registry.switch("direct").clear();
    rig.registry.resource("db").set_override(Status::down("failing over"), None);
    assert!(rig.is_queued((3, 0)).await);
    rig.registry.resource("db").clear_override();
    assert_eq!(rig.drained().await.len(), 4);
    assert!(!rig.is_queued((3, 1)).await);
}

#[tokio::test(start_paused = true)]
async fn an_unsent_write_is_queued_under_its_id_and_uses_no_attempts() {
    let (start, calls) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let seen = calls.clone();
    let rig = Rig::with(Default::default(), Memory::default(), async move |row, id| {
        seen.lock().push((id, context::priority()));
        match row {
            (0, _) => Err("the connection broke".into()),
            _ if start.elapsed() > secs(3600) => Ok(()),
            _ => Err(Rejection::new(RejectionKind::BreakerOpen, "db").into()),
        }
    })
    .await;
    assert_eq!(rig.rows.write((0, 0)).await.unwrap_err().to_string(), "the connection broke");
    let Written::Queued { id } = rig.rows.write((1, 0)).await.unwrap() else { panic!("applied") };
    sleep(secs(3700)).await;
    assert_eq!(rig.drained().await, [(1, 0)]);
    let calls = calls.lock();
    assert!((100..250).contains(&calls.len()), "{}", calls.len());
    assert_eq!(calls[1], (id.clone(), Priority::Normal));
    assert!(calls[2..].iter().all(|call| *call == (id.clone(), Priority::Background)));
}

#[tokio::test(start_paused = true)]
async fn writers_share_a_commit_and_a_full_queue_loses_nothing() {
    let store = Memory::default();
    let rig = Rig::new(always().max_writes(50), store.clone()).await;
    rig.queue.pause();
    let mut results = join_all((0..60).map(|value| rig.rows.write((0, value)))).await;
    assert_eq!(store.log.lock().appends, 1);
    for refused in results.split_off(50).into_iter().map(rejection) {
        assert_eq!((refused.kind(), refused.was_sent()), (RejectionKind::NotQueued, false));
    }
    rig.queue.resume();
    assert_eq!(rig.drained().await, Vec::from_iter((0..50).map(|value| (0, value))));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_is_down_refuses_keyed_writes_and_the_drain_outlasts_it() {
    let store = Memory::default();
    let rig = Rig::new(Default::default(), store.clone()).await;
    rig.registry.resource("db").set_override(Status::down("off"), Some(ms(100)));
    assert!(rig.is_queued((0, 0)).await);
    store.log.lock().is_down = true;
    sleep(secs(5)).await;
    assert_eq!(rejection(rig.rows.write((0, 1)).await).kind(), RejectionKind::NotQueued);
    store.log.lock().is_down = false;
    assert_eq!(rig.drained().await, [(0, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_parked_write_holds_its_key_until_it_is_replayed_or_discarded() {
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = mended.clone();
    let rig = Rig::with(always().attempts(3), Memory::default(), async move |row, _| match row {
        (1, 0) if !is_mended.load(Relaxed) => Err("a constraint failed".into()),
        (2, 0) => panic!("a bug"),
        _ => Ok(()),
    })
    .await;
    join_all([(1, 0), (2, 0), (1, 1), (2, 1), (3, 0)].map(|row| rig.is_queued(row))).await;
    assert_eq!(rig.drained().await, [(3, 0)]);
    let parked = rig.queue.parked(Position::START, 10).await.unwrap();
    let seen: Vec<_> = parked.iter().map(|it| (&*it.payload, &*it.reason, it.attempts)).collect();
    assert_eq!(
        seen,
        [(&b"[1,0]"[..], "a constraint failed", 3), (b"[2,0]", "the delivery panicked", 3)]
    );
    sleep(secs(1)).await;
    assert_eq!(rig.registry.resource("db").status().health, Health::Degraded);
    assert_eq!(rig.registry.resource("db").snapshot().gauge("write_behind", "parked"), Some(2.0));

    assert!(!rig.queue.replay(Position::START).await.unwrap());
    assert_eq!(tokio::time::timeout(secs(9), rig.drained()).await.unwrap(), [(3, 0)]);

    mended.store(true, Relaxed);
    assert!(rig.queue.discard(parked[1].position).await.unwrap());
    assert_eq!(rig.drained().await, [(3, 0), (2, 1)]);
    assert_eq!(rig.queue.replay_all().await.unwrap(), 1);
    assert_eq!(rig.drained().await, [(3, 0), (2, 1), (1, 0), (1, 1)]);
    assert!(!rig.queue.replay(parked[0].position).await.unwrap());
    sleep(secs(1)).await;
    assert_eq!(rig.registry.resource("db").status().health, Health::Healthy);
}

#[tokio::test(start_paused = true)]
async fn an_outage_strands_nothing() {
    for has_other_traffic in [true, false] {
        let start = Instant::now();
        let rig = Rig::with(always().attempts(2), Memory::default(), async move |_, _| {
            if start.elapsed() < secs(60) { Err("down".into()) } else { Ok(()) }
        })
        .await;
        join_all([(1, 0), (1, 1)].map(|row| rig.is_queued(row))).await;
        assert_eq!(rig.queue.drained().await.unwrap().parked, 1);
        sleep(secs(60)).await;
        if has_other_traffic {
            rig.is_queued((2, 0)).await;
        }
        sleep(secs(if has_other_traffic { 1 } else { 300 })).await;
        assert!(rig.applied.lock().ends_with(&[(1, 0), (1, 1)]), "{has_other_traffic}");
    }
}

/// The most deliveries at once to a database that slows down beyond `workers`, and the time taken.
async fn drain_600(settings: WriteBehindSettings, workers: u32, pressure: Pressure) -> (u32, u64) {
    let counts = Arc::new([AtomicU32::new(0), AtomicU32::new(0)]);
    let seen = counts.clone();
    let rig = Rig::with(settings, Memory::default(), async move |_, _| {
        let running = seen[0].fetch_add(1, Relaxed) + 1;
        seen[1].fetch_max(running, Relaxed);
        sleep(ms(10) * running.max(workers) / workers).await;
        seen[0].fetch_sub(1, Relaxed);
        Ok(())
    })
    .await;
    rig.registry.server("shop").set_pressure(pressure);
    join_all((0..600).map(|key| rig.is_queued((key, 0)))).await;
    let (_, took) = timed(rig.drained()).await;
    (counts[1].load(Relaxed), took.as_secs())
}

#[tokio::test(start_paused = true)]
async fn the_pace_follows_the_database_the_strain_and_the_rate() {
    assert_eq!(drain_600(always(), 100, Pressure::Normal).await, (16, 0));
    assert_eq!(drain_600(always(), 100, Pressure::High).await, (1, 6));
    let (most, _) = drain_600(always().concurrency(64), 2, Pressure::Normal).await;
    assert!((2..=7).contains(&most), "{most}");
    let slow = always().rate(Rate::per_second(80));
    assert_eq!(drain_600(slow, 100, Pressure::Normal).await.1, 7);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_would_not_come_back_is_not_acknowledged() {
    let queue = WriteBehind::open(&Registry::new(), "db", always(), Memory::default()).await;
    let queue = queue.unwrap();
    type Patch = (f64, Option<Option<f64>>);
    let prices = queue.function(|_: &Patch| None::<u8>, async |_, _| std::io::Result::Ok(()));
    for patch in [(f64::NAN, None), (1.0, Some(None)), (1.0, Some(Some(f64::NAN)))] {
        assert!(prices.write(patch).await.unwrap_err().to_string().contains("would not survive"));
    }
    assert_eq!(queue.backlog().await.unwrap().writes, 0);
}

#[tokio::test(start_paused = true)]
async fn tasks_end_with_the_last_handle() {
    let rig = Rig::new(always(), Memory::default()).await;
    rig.is_queued((0, 0)).await;
    drop(rig);
    sleep(secs(10)).await;
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[test]
fn a_bad_setting_is_named() {
    assert_eq!(always().concurrency(0).validate().unwrap_err().field(), "concurrency");
}
