//! Order per key, against a model: each key's values are applied as 0, 1, 2 and so on.

use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use seawall_core::{Pressure, Rejection, RejectionKind};
use seawall_testkit::{ms, secs};
use tokio::time::sleep;

use crate::memory::Memory;
use crate::support::Rig;

#[tokio::test(start_paused = true)]
async fn order_holds_through_strain_faults_and_parking_on_one_node_or_two() {
    for seed in 0..20 {
        let (store, applied) = (Memory::default(), Arc::new(Mutex::new([0; 6])));
        let rng = Arc::new(Mutex::new(fastrand::Rng::with_seed(seed)));
        let roll = move |sides: u64| rng.lock().u64(..sides);
        let mut rigs = Vec::new();
        for node in if seed % 2 == 0 { vec![None] } else { vec![Some(0), Some(1)] } {
            let (roll, applied) = (roll.clone(), applied.clone());
            let database = async move |(key, value): (u32, u32), _| {
                sleep(ms(roll(8))).await;
                match roll(12) {
                    0 => return Err(Rejection::new(RejectionKind::Shed, "db").into()),
                    1 => return Err("failed".into()),
                    _ => {}
                }
                let next = &mut applied.lock()[key as usize];
                // A panic here would only count as a failed delivery.
                *next = if *next == value { value + 1 } else { u32::MAX };
                Ok(())
            };
            let settings = seawall_write_behind::WriteBehindSettings::default().attempts(2);
            let store = Memory { node, ..store.clone() };
            rigs.push(Rig::with(settings.backoff(ms(2)), store, database).await);
        }
        let writer = async |key| {
            let mut queued = 0;
            for value in 0..60 {
                queued += loop {
                    let rig = &rigs[roll(rigs.len() as u64) as usize];
                    let pressure = if roll(10) == 0 { Pressure::High } else { Pressure::Normal };
                    rig.registry.server("shop").set_pressure(pressure);
                    sleep(ms(roll(60))).await;
                    if roll(10) == 0 {
                        rig.queue.replay_all().await.unwrap();
                    }
                    if let Ok(written) = rig.rows.write((key, value)).await {
                        break u32::from(written.is_queued());
                    }
                };
            }
            queued
        };
        let queued: u32 = join_all((0..6).map(writer)).await.into_iter().sum();
        assert!((20..340).contains(&queued), "seed {seed}: {queued} queued, so one path is idle");
        if rigs.len() > 1 {
            rigs[0].queue.close().await;
        }
        let queue = &rigs.last().unwrap().queue;
        for _ in 0..50 {
            queue.replay_all().await.unwrap();
            sleep(ms(200)).await;
        }
        assert_eq!(queue.backlog().await.unwrap().writes, 0, "seed {seed}");
        assert_eq!(*applied.lock(), [60; 6], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_drain_waits_for_a_direct_write_of_the_same_key() {
    let rig = Rig::with(Default::default(), Memory::default(), async |row, _| {
        sleep(secs(if row == (0, 0) { 5 } else { 0 })).await;
        Ok(())
    })
    .await;
    let later = async {
        sleep(secs(1)).await;
        rig.registry.server("shop").set_pressure(Pressure::High);
        rig.is_queued((0, 1)).await
    };
    assert_eq!(tokio::join!(rig.is_queued((0, 0)), later), (false, true));
    assert_eq!(rig.drained().await, [(0, 0), (0, 1)]);
}
