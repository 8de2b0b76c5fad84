//! When batches are sent, and how many calls may wait.

use futures_util::future::{join_all, try_join_all};
use seawall_core::meter::Event;
use seawall_core::{RejectionKind, Resource};
use seawall_testkit::*;
use tokio::time::sleep;

use crate::{doubler, settings};

#[tokio::test(start_paused = true)]
async fn the_wait_runs_from_the_first_call_of_a_batch() {
    let (service, log) = doubler("test", settings().wait(ms(50)), ms(0));
    let call = async |item: u32| {
        sleep(ms(7 + 20 * u64::from(item))).await;
        let (answer, waited) = timed(service.run(item)).await;
        assert_eq!((answer.unwrap(), waited <= ms(50)), (item * 2, true));
    };
    join_all((0..7).map(call)).await;
    assert_eq!(log(), [(ms(57), vec![0, 1, 2]), (ms(117), vec![3, 4, 5]), (ms(177), vec![6])]);
}

#[tokio::test(start_paused = true)]
async fn a_full_batch_goes_at_once_and_waits_for_no_other() {
    let resource = Resource::from("test");
    let (service, log) = doubler(&resource, settings().size(2), secs(1));
    let answers = try_join_all((0..5).map(|item| service.clone().run(item))).await.unwrap();
    assert_eq!(answers, [0, 2, 4, 6, 8]);
    assert_eq!(log(), [(ms(0), vec![0, 1]), (ms(0), vec![2, 3]), (ms(5), vec![4])]);
    let count = |event| resource.snapshot().count("batch", event);
    assert_eq!((count(Event::Admitted), count(Event::Flushed)), (5, 3));
}

#[tokio::test(start_paused = true)]
async fn the_queue_counts_calls_until_they_are_answered_or_dropped() {
    let (service, _) = doubler("test", settings().size(2).queue(3), secs(1));
    let mut calls = vec![service.run(1), service.run(2), service.run(3)];
    sleep(ms(500)).await;
    assert_eq!(rejection(service.run(4).await).kind(), RejectionKind::BulkheadFull);
    calls.pop();
    calls.push(service.run(5));
    assert_eq!(try_join_all(calls).await.unwrap(), [2, 4, 10]);
    try_join_all((0..3).map(|item| service.run(item))).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn observing_counts_and_lets_through() {
    let resource = Resource::from("test");
    let (service, _) = doubler(&resource, settings().size(1).queue(1).observe_only(true), ms(1));
    try_join_all((0..3).map(|item| service.run(item))).await.unwrap();
    assert_eq!(resource.snapshot().count("batch", Event::WouldReject), 2);
    assert_eq!(resource.snapshot().gauge("batch", "queued"), Some(0.0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn threads_that_call_and_give_up_each_get_their_own_answers() {
    let resource = Resource::from("test");
    let (service, log) = doubler(&resource, settings().size(8).wait(ms(1)), ms(0));
    let caller = |first: u32| {
        let service = service.clone();
        tokio::spawn(async move {
            for item in first * 100..(first + 1) * 100 {
                drop(service.run(item));
                assert_eq!(service.run(item).await.unwrap(), item * 2);
            }
        })
    };
    try_join_all((0..50).map(caller)).await.unwrap();
    assert!(log().iter().all(|(_, items)| (1..=8).contains(&items.len())));
    assert_eq!(resource.snapshot().gauge("batch", "queued"), Some(0.0));
}
