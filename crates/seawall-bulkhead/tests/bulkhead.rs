//! The bulkhead on paused time, and under real threads.

use std::sync::Barrier;

use futures_util::future::join_all;
use seawall_bulkhead::{Bulkhead, BulkheadSettings};
use seawall_core::admit::{Admission, Policy};
use seawall_core::meter::Event;
use seawall_core::{Plain, RejectionKind, Resource};
use seawall_http::Http;
use seawall_testkit::*;
use tower::{Layer, Service};

fn limit(limit: u32) -> BulkheadSettings {
    BulkheadSettings::default().limit(limit)
}

fn bulkhead(settings: BulkheadSettings) -> Bulkhead {
    Bulkhead::new("test", settings).unwrap()
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    let build = |queue: u32| {
        move |it: &Resource| Bulkhead::new(it, limit(2).queue(queue)).unwrap().layer(Plain::new())
    };
    Contract::of(build(0)).exhausted_by(2, Ask::Hang).check().await;
    Contract::of(build(2)).check().await;
    fits_hosts(bulkhead(limit(1)).layer(Http::new())).await;

    let layer = bulkhead(limit(1).queue(0)).layer(Plain::new());
    let occupy = async || started(layer.layer(Mock::new()).call(Ask::Hang));
    check_back_pressure(layer.clone().back_pressure(), occupy).await;
}

#[tokio::test(start_paused = true)]
async fn calls_dropped_at_any_stage_or_timed_out_leave_exactly_the_limit_free() {
    let (bulkhead, mock) = (bulkhead(limit(2).queue(100).wait(ms(50))), Mock::new());
    let mut service = bulkhead.layer(Plain::new()).layer(mock.clone());
    for _ in 0..100 {
        let running = [started(service.call(Ask::Hang)), started(service.call(Ask::Hang))];
        drop(service.call(Ask::Hang));
        drop(started(service.call(Ask::Hang)));
        let just_granted = started(service.call(Ask::Hang));
        drop(running);
        assert_eq!((bulkhead.in_flight(), bulkhead.queued()), (1, 0));
        drop(just_granted);
    }
    let running = [started(service.call(Ask::Hang)), started(service.call(Ask::Hang))];
    let (results, waited) = timed(join_all((0..100).map(|_| service.call(Ask::Hang)))).await;
    assert!(results.iter().all(|it| rejected_as(it) == Some(RejectionKind::BulkheadFull)));
    assert_eq!(waited, ms(50));
    drop(running);

    assert_eq!((bulkhead.in_flight(), bulkhead.queued()), (0, 0));
    let _three = [(); 3].map(|()| started(service.call(Ask::Hang)));
    assert_eq!(mock.running(), 2);
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_in_order_of_arrival() {
    let mut service = bulkhead(limit(1).queue(9)).layer(Plain::new()).layer(Mock::new());
    let calls: Vec<_> = (0..10).map(|_| service.call(Ask::SucceedAfter(ms(10)))).collect();
    let served = join_all(calls.into_iter().rev().map(tokio::spawn)).await;
    let order: Vec<_> = served.into_iter().map(|it| it.unwrap().unwrap()).collect();
    assert_eq!(order, [10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
}

#[test]
fn of_64_racing_threads_one_runs_four_wait_and_the_rest_are_rejected() {
    let (bulkhead, barrier) = (bulkhead(limit(1).queue(4)), Barrier::new(64));
    let race = || {
        let mut seen = [0; 3];
        for _ in 0..1000 {
            barrier.wait();
            let admission = bulkhead.admit(&());
            barrier.wait();
            seen[match admission {
                Admission::Go(_) => 0,
                Admission::Wait(_) => 1,
                Admission::Reject(_) => 2,
            }] += 1;
        }
        seen
    };
    let add = |sum: [u32; 3], seen: [u32; 3]| std::array::from_fn(|it| sum[it] + seen[it]);
    let seen = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..64).map(|_| scope.spawn(race)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).fold([0; 3], add)
    });
    assert_eq!(seen, [1000, 4000, 59_000]);
}

#[tokio::test(start_paused = true)]
async fn observing_counts_the_excess_and_holds_nothing_back() {
    let (resource, mock) = (Resource::from("test"), Mock::new());
    let bulkhead = Bulkhead::new(&resource, limit(2).observe_only(true)).unwrap();
    let mut service = bulkhead.layer(Plain::new()).layer(mock.clone());
    let _five = [(); 5].map(|()| started(service.call(Ask::Hang)));
    assert_eq!(mock.running(), 5);
    assert_eq!(resource.snapshot().count("bulkhead", Event::WouldReject), 3);
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_can_drop_its_oldest_who_is_told_at_once() {
    let settings = limit(1).queue(2).when_full(seawall_bulkhead::WhenFull::DropOldest);
    let mut service = bulkhead(settings).layer(Plain::new()).layer(Mock::new());
    let calls = (0..5).map(|_| tokio::spawn(timed(service.call(Ask::SucceedAfter(ms(10))))));
    let ends = join_all(calls).await.into_iter().map(Result::unwrap);
    let ends: Vec<_> = ends.map(|(result, took)| (result.is_ok(), took.as_millis())).collect();
    assert_eq!(ends, [(true, 10), (false, 0), (false, 0), (true, 20), (true, 30)]);
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_can_block_its_producer_and_lose_nothing() {
    let bulkhead = bulkhead(limit(2).queue(3));
    let mut service = bulkhead.blocking_layer(Plain::new()).layer(Mock::new());
    let mut calls = Vec::new();
    let produce = async {
        for _ in 0..25 {
            let ready = tower::ServiceExt::ready(&mut service).await.unwrap();
            calls.push(tokio::spawn(ready.call(Ask::SucceedAfter(ms(10)))));
            assert!(bulkhead.in_flight() <= 2 && bulkhead.queued() <= 3);
        }
    };
    assert_eq!(timed(produce).await.1, ms(100));
    assert!(join_all(calls).await.into_iter().all(|result| result.unwrap().is_ok()));
}

#[tokio::test(start_paused = true)]
async fn a_higher_limit_wakes_waiters_and_a_lower_one_drains() {
    let (bulkhead, mock) = (bulkhead(limit(1).queue(2)), Mock::new());
    let mut service = bulkhead.layer(Plain::new()).layer(mock.clone());
    let calls = [1, 2, 3].map(|it| tokio::spawn(service.call(Ask::SucceedAfter(ms(100 * it)))));
    tokio::time::sleep(ms(1)).await;
    bulkhead.update(limit(3)).unwrap();
    tokio::time::sleep(ms(1)).await;
    assert_eq!(mock.running(), 3);

    bulkhead.update(limit(1).queue(0)).unwrap();
    assert!(bulkhead.update(limit(0)).is_err());
    assert_eq!(bulkhead.settings(), limit(1).queue(0));
    for call in calls {
        assert!(service.call(Ask::Succeed).await.is_err());
        call.await.unwrap().unwrap();
    }
    service.call(Ask::Succeed).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_queue_changes_for_later_calls_and_keeps_its_waiters() {
    let bulkhead = bulkhead(limit(1).queue(0));
    let mut service = bulkhead.layer(Plain::new()).layer(Mock::new());
    let running = started(service.call(Ask::Hang));
    bulkhead.update(limit(1).queue(1).wait(ms(70))).unwrap();
    assert_eq!(timed(service.call(Ask::Succeed)).await.1, ms(70));

    let oldest = started(service.call(Ask::Succeed));
    let dropping = limit(1).when_full(seawall_bulkhead::WhenFull::DropOldest);
    bulkhead.update(dropping.clone()).unwrap();
    let newest = started(service.call(Ask::Succeed));
    let (dropped, after) = timed(oldest).await;
    assert_eq!((rejected_as(&dropped), after), (Some(RejectionKind::BulkheadFull), ms(0)));

    bulkhead.update(dropping.queue(0)).unwrap();
    assert!(service.call(Ask::Succeed).await.is_err());
    drop(running);
    newest.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn observing_or_standing_down_lets_waiters_go_until_the_next_update() {
    let observe = |it: &Bulkhead| it.update(limit(1).observe_only(true)).unwrap();
    for relent in [observe, Bulkhead::stand_down] {
        let bulkhead = bulkhead(limit(1));
        let mut service = bulkhead.layer(Plain::new()).layer(Mock::new());
        let _running = started(service.call(Ask::Hang));
        let waiting = started(service.call(Ask::Succeed));
        relent(&bulkhead);
        assert!(matches!(timed(waiting).await, (Ok(_), took) if took.is_zero()));
        service.call(Ask::Succeed).await.unwrap();
        bulkhead.update(limit(1)).unwrap();
        assert!(service.call(Ask::Succeed).await.is_err());
    }
}

#[test]
fn a_bulkhead_that_has_stood_down_reports_a_limit_of_zero() {
    let resource = Resource::from("test");
    let bulkhead = Bulkhead::new(&resource, limit(3).queue(1)).unwrap();
    let _layer = bulkhead.blocking_layer(Plain::new());
    let limits =
        || ["bulkhead", "bulkhead_entrance"].map(|it| resource.snapshot().gauge(it, "limit"));
    bulkhead.stand_down();
    assert_eq!(limits(), [Some(0.0); 2]);
    bulkhead.update(limit(3).queue(1)).unwrap();
    assert_eq!(limits(), [Some(3.0), Some(4.0)]);
}

#[tokio::test(start_paused = true)]
async fn a_blocked_producer_goes_on_when_the_queue_grows() {
    use tower::ServiceExt;
    let bulkhead = bulkhead(limit(1).queue(0));
    let mut service = bulkhead.blocking_layer(Plain::new()).layer(Mock::new());
    let _running = started(service.ready().await.unwrap().call(Ask::Hang));
    let mut ready = started(service.ready());
    bulkhead.update(limit(1).queue(1)).unwrap();
    assert!(poll_once(&mut ready).is_ready());
}

#[test]
fn updates_under_load_lose_no_place_and_no_waiter() {
    let patient = |places: u32| limit(places).queue(100).wait(secs(60));
    let bulkhead = &bulkhead(patient(1));
    let work = move || {
        let mut service = bulkhead.layer(Plain::new()).layer(tower::service_fn(async |()| {
            tokio::task::yield_now().await;
            Ok::<_, seawall_core::BoxError>(())
        }));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for _ in 0..500 {
            let results =
                runtime.block_on(async { join_all([(); 4].map(|()| service.call(()))).await });
            assert!(results.iter().all(Result::is_ok));
        }
    };
    std::thread::scope(|scope| {
        let workers = [(); 3].map(|()| scope.spawn(work));
        let mut random = fastrand::Rng::with_seed(7);
        while !workers.iter().all(|it| it.is_finished()) {
            bulkhead.update(patient(random.u32(1..=4))).unwrap();
            assert!(bulkhead.in_flight() <= 4);
        }
    });
    assert_eq!((bulkhead.in_flight(), bulkhead.queued()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn later_streams_keep_a_place_only_while_a_limit_is_set() {
    let resource = Resource::from("test");
    let bulkhead = Bulkhead::new(&resource, BulkheadSettings::default()).unwrap();
    let events = tower::service_fn(async |_: http::Request<String>| {
        let head = http::Response::builder().header("content-type", "text/event-stream");
        head.body(ScriptedBody::new([Script::Hang]))
    });
    let (mut service, mut streams) = (bulkhead.layer(Http::new()).layer(events), Vec::new());
    let in_flight = || resource.snapshot().gauge("bulkhead", "in_flight").unwrap();
    let unset = BulkheadSettings::default;
    for (settings, places) in [(unset(), 0.0), (limit(9), 1.0), (unset(), 1.0)] {
        bulkhead.update(settings).unwrap();
        streams.push(service.call(Default::default()).await.unwrap());
        assert_eq!(in_flight(), places);
    }
    drop(streams);
    assert_eq!(in_flight(), 0.0);
}
