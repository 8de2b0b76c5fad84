//! The shedder and the throttle on paused time. Whole scenarios are tested with the stacks.

mod onsets;
mod updates;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use futures_util::future::join_all;
use seawall_core::meter::Event;
use seawall_core::{BoxError, Plain, Priority, Rate, RejectionKind, Resource, Verdict, context};
use seawall_http::Http;
use seawall_shed::*;
use seawall_testkit::*;
use tokio::time::sleep;
use tower::{Layer, Service, ServiceExt, service_fn};

fn shed(resource: &Resource, settings: ShedSettings) -> Shed {
    Shed::new(resource, settings).unwrap()
}

fn at_most(limit: u32) -> ShedSettings {
    ShedSettings::default().max_limit(limit)
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    Contract::of(|it| shed(it, ShedSettings::default()).layer(Plain::new())).check().await;
    Contract::of(|it| shed(it, at_most(2).queue(0)).layer(Plain::new()))
        .exhausted_by(2, Ask::Hang)
        .check()
        .await;
    let throttle = |it: &Resource| Throttle::new(it, ThrottleSettings::default()).unwrap();
    Contract::of(|it| throttle(it).layer(Plain::new())).check().await;
    let low: fn(&Ask) -> Option<Priority> = |_| Some(Priority::Background);
    Contract::of(|it| {
        (
            shed(it, at_most(9)).layer(Plain::new()),
            PriorityLayer::new(low),
            throttle(it).layer(Plain::new()),
        )
    })
    .check()
    .await;
    fits_hosts(shed(&"test".into(), ShedSettings::default()).layer(Http::new())).await;
    fits_hosts(throttle(&"test".into()).layer(Http::new())).await;
}

#[tokio::test(start_paused = true)]
async fn the_limit_climbs_for_80_callers_after_a_warm_up_of_quick_calls() {
    let resource = Resource::from("test");
    let shed = shed(&resource, at_most(100).min_limit(5));
    let mut service = shed.layer(Plain::new()).layer(Mock::new());
    for _ in 0..5000 {
        service.call(Ask::SucceedAfter(ms(1))).await.unwrap();
    }
    for _ in 0..80 {
        let mut service = service.clone();
        tokio::spawn(async move {
            loop {
                if service.call(Ask::SucceedAfter(ms(50))).await.is_err() {
                    sleep(ms(1)).await;
                }
            }
        });
    }
    for _ in 0..60 {
        sleep(secs(5)).await;
        assert!((80..=100).contains(&shed.limit()), "{}", shed.limit());
    }
    assert_eq!(resource.snapshot().count("shed", Event::Rejected), 0);
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_by_priority_and_probes_never_wait() {
    let mut service = shed(&"test".into(), at_most(1)).layer(Plain::new()).layer(Mock::new());
    use Priority::*;
    let calls = [Normal, Background, Sheddable, Normal, Critical, Probe].map(|priority| {
        let call =
            context::with_priority(priority, service.clone().oneshot(Ask::SucceedAfter(ms(2))));
        tokio::spawn(call)
    });
    let order: Vec<_> = join_all(calls).await.into_iter().map(|it| it.unwrap().unwrap()).collect();
    assert_eq!(order, [1, 6, 5, 4, 3, 2]);
    service.call(Ask::Succeed).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_waiter_is_dropped_once_its_deadline_cannot_be_met() {
    let mut service = shed(&"test".into(), at_most(1)).layer(Plain::new()).layer(Mock::new());
    for _ in 0..50 {
        service.call(Ask::SucceedAfter(ms(100))).await.unwrap();
    }
    let _holder = started(service.call(Ask::Hang));
    for (deadline, wait) in [(130, 30), (90, 0)] {
        let call = context::within(ms(deadline), service.clone().oneshot(Ask::Succeed));
        let (result, took) = timed(call).await;
        assert_eq!(rejection(result).kind(), RejectionKind::Shed);
        assert!(took.abs_diff(ms(wait)) <= ms(1), "{took:?}");
    }
}

/// Offers a call each millisecond, and returns how many got through in the last second.
async fn admitted_a_second(shed: &Shed, priority: Priority, ask: Ask, seconds: u32) -> u32 {
    let mock = Mock::new();
    let (service, mut before) = (shed.layer(Plain::new()).layer(mock.clone()), 0);
    for _ in 0..seconds {
        before = mock.calls();
        for _ in 0..1000 {
            tokio::spawn(context::with_priority(priority, service.clone().oneshot(ask)));
            sleep(ms(1)).await;
        }
    }
    mock.calls() - before
}

#[tokio::test(start_paused = true)]
async fn built_in_triggers_hold_their_gauge_near_its_threshold() {
    let settled = async |settings, ask| {
        admitted_a_second(&shed(&"test".into(), settings), Priority::Normal, ask, 8).await
    };
    let by_rate =
        settled(ShedSettings::default().inbound_rate(Rate::per_second(300)), Ask::Succeed).await;
    assert!((270..=330).contains(&by_rate), "{by_rate}");
    let by_in_flight =
        settled(ShedSettings::default().in_flight(20), Ask::SucceedAfter(ms(50))).await;
    assert!((330..=440).contains(&by_in_flight), "{by_in_flight}");
    assert!(settled(ShedSettings::default().latency(ms(20)), Ask::SucceedAfter(ms(50))).await < 50);
    assert_eq!(
        settled(ShedSettings::default().latency(ms(60)), Ask::SucceedAfter(ms(50))).await,
        1000
    );
}

#[tokio::test(start_paused = true)]
async fn a_users_gauge_sheds_all_but_the_critical_until_it_falls_or_is_dropped() {
    let (resource, depth) = (Resource::from("test"), Arc::new(AtomicU32::new(500)));
    let (shed, gauge) = (shed(&resource, ShedSettings::default()), depth.clone());
    let trigger = shed.trigger("backlog", 100.0, move || gauge.load(Relaxed).into());
    let admitted = async |priority| admitted_a_second(&shed, priority, Ask::Succeed, 4).await;

    assert!(admitted(Priority::Normal).await < 30);
    assert_eq!(resource.status().reason, "shedding load: backlog is over its threshold");
    assert_eq!(
        (admitted(Priority::Sheddable).await, admitted(Priority::Critical).await),
        (0, 1000)
    );
    depth.store(10, Relaxed);
    assert_eq!(admitted(Priority::Sheddable).await, 1000);
    depth.store(500, Relaxed);
    drop(trigger);
    assert_eq!(admitted(Priority::Normal).await, 1000);
}

#[tokio::test(start_paused = true)]
async fn observing_counts_and_holds_nothing_back() {
    let (resource, mock) = (Resource::from("test"), Mock::new());
    let mut service =
        shed(&resource, at_most(2).observe_only(true)).layer(Plain::new()).layer(mock.clone());
    let _five = [(); 5].map(|()| started(service.call(Ask::Hang)));
    assert_eq!((mock.running(), resource.snapshot().count("shed", Event::WouldReject)), (5, 3));
}

#[tokio::test(start_paused = true)]
async fn a_throttle_sends_about_twice_what_is_accepted_and_then_recovers() {
    let (quota, sent) = (AtomicU32::new(0), AtomicU32::new(0));
    let backend = service_fn(|()| {
        sent.fetch_add(1, Relaxed);
        let accepted = quota.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        std::future::ready(Ok::<_, BoxError>(if accepted {
            Verdict::success()
        } else {
            Verdict::overload()
        }))
    });
    let throttle = Throttle::new("test", ThrottleSettings::default()).unwrap();
    let mut service =
        throttle.layer(Plain::new().classify(|verdict: &Verdict| Some(*verdict))).layer(backend);
    let mut sent_a_second = async |accepted_each_100_ms: u32| {
        for _ in 0..30 {
            sent.store(0, Relaxed);
            for call in 0..1000 {
                if call % 100 == 0 {
                    quota.store(accepted_each_100_ms, Relaxed);
                }
                let _ = service.call(()).await;
                sleep(ms(1)).await;
            }
        }
        sent.load(Relaxed)
    };
    fastrand::seed(1);
    assert_eq!(sent_a_second(60).await, 1000);
    assert!((170..250).contains(&sent_a_second(10).await));
    assert_eq!(sent_a_second(100).await, 1000);
}

#[tokio::test(start_paused = true)]
async fn between_rare_calls_it_does_next_to_nothing_and_still_notices_a_trigger() {
    static READS: AtomicU32 = AtomicU32::new(0);
    static LEVEL: AtomicU32 = AtomicU32::new(0);
    let shed = shed(&"test".into(), ShedSettings::default());
    let _trigger = shed.trigger("level", 1.0, || {
        READS.fetch_add(1, Relaxed);
        LEVEL.load(Relaxed).into()
    });
    let mut service = shed.layer(Plain::new()).layer(Mock::new());
    let mut refused_of_20 = async || {
        let mut refused = 0;
        for _ in 0..20 {
            refused += u32::from(service.call(Ask::SucceedAfter(ms(1))).await.is_err());
            sleep(ms(800)).await;
        }
        refused
    };
    assert_eq!(refused_of_20().await, 0);
    assert!(READS.load(Relaxed) <= 21, "{READS:?}");
    LEVEL.store(10, Relaxed);
    assert!(refused_of_20().await >= 15);
}
