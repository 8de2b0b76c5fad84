//! What opens a breaker, and what must not.

use std::time::Duration;

use seawall_core::meter::Event;
use seawall_core::{BoxError, FailureKind, Health, Percent, RejectionKind, Verdict};
use tokio::time::{sleep, timeout};
use tower::service_fn;

use super::*;
use BreakerState::*;

#[tokio::test(start_paused = true)]
async fn a_million_calls_that_fail_5_percent_at_random_never_open_it() {
    for (seed, calls_a_millisecond) in [(1, 1000), (2, 1)] {
        let (mut rig, mut random) = (Rig::new(settings()), fastrand::Rng::with_seed(seed));
        for _ in 0..1000 {
            for _ in 0..1000 {
                let ask = if random.f64() < 0.05 { Ask::Fail } else { Ask::Succeed };
                let _ = rig.service.call(ask).await;
            }
            tokio::time::advance(ms(1000 / calls_a_millisecond)).await;
        }
        let seen = rig.resource.snapshot();
        assert_eq!((rig.mock.calls(), seen.count("breaker", Event::Opened)), (1_000_000, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_needs_twenty_calls_and_old_calls_slide_out() {
    let mut rig = Rig::new(settings());
    rig.send(1000, Ask::Succeed).await;
    assert_eq!(rig.send(100, Ask::FailEveryOther).await, Closed);
    sleep(secs(10)).await;
    assert_eq!(rig.send(20, Ask::FailEveryOther).await, Closed);
    assert_eq!(rig.send(1, Ask::Fail).await, Open);
    assert_eq!(rig.resource.status().reason, "breaker open: 11 failures in 21 calls");
}

#[tokio::test(start_paused = true)]
async fn slow_calls_open_it() {
    let mut rig = Rig::new(settings().slow_call(ms(100)).slow_call_rate(Percent(25.0)));
    rig.send(15, Ask::SucceedAfter(ms(99))).await;
    assert_eq!(rig.send(4, Ask::SucceedAfter(ms(100))).await, Closed);
    assert_eq!(rig.send(1, Ask::SucceedAfter(ms(100))).await, Open);
}

/// A breaker over a service that answers each request with the verdict that it is.
fn judged(settings: BreakerSettings) -> (Breaker, impl AsyncFnMut(Verdict)) {
    let breaker = Breaker::new("test", settings).unwrap();
    let layer = breaker.layer(Plain::new().classify(|verdict: &Verdict| Some(*verdict)));
    let mut service = layer.layer(service_fn(async |verdict| Ok::<Verdict, BoxError>(verdict)));
    (breaker, async move |verdict| drop(service.call(verdict).await))
}

#[tokio::test(start_paused = true)]
async fn one_kind_of_failure_can_have_a_stricter_threshold() {
    let strict = Thresholds::default().consecutive_failures(2);
    let (breaker, mut send) = judged(settings().kind(FailureKind::Connect, strict));
    for kind in [FailureKind::Server, FailureKind::Server, FailureKind::Connect] {
        send(Verdict::failure(kind)).await;
    }
    assert_eq!(breaker.state(), Closed);
    send(Verdict::failure(FailureKind::Connect)).await;
    assert_eq!(breaker.state(), Open);
}

#[tokio::test(start_paused = true)]
async fn overload_opens_it_only_after_a_whole_window_without_success() {
    let (breaker, mut send) = judged(settings());
    for call in 0..=6000 {
        send(if call % 500 == 0 { Verdict::success() } else { Verdict::overload() }).await;
        sleep(ms(10)).await;
    }
    for _ in 0..=1000 {
        assert_eq!(breaker.state(), Closed);
        send(Verdict::overload()).await;
        sleep(ms(10)).await;
    }
    assert_eq!(breaker.state(), Open);
}

#[tokio::test(start_paused = true)]
async fn cancelled_calls_neither_count_nor_break_a_streak() {
    let mut rig = Rig::new(settings().consecutive_failures(3));
    (0..10).for_each(|_| drop(started(rig.service.call(Ask::Hang))));
    assert_eq!(rig.send(2, Ask::Fail).await, Closed);
    drop(started(rig.service.call(Ask::Hang)));
    assert_eq!(rig.send(1, Ask::Fail).await, Open);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_given_up_counts_only_as_a_real_hang() {
    let after = async |usual: Duration, patience: Duration, others_succeed: bool| {
        let mut rig = Rig::new(settings().consecutive_failures(1));
        rig.send(5, Ask::SucceedAfter(usual)).await;
        let hung = tokio::spawn(timeout(patience, rig.service.call(Ask::Hang)));
        rig.send(others_succeed.into(), Ask::SucceedAfter(usual)).await;
        hung.await.unwrap().unwrap_err();
        rig.breaker.state()
    };
    assert_eq!(after(ms(10), secs(1), false).await, Open);
    assert_eq!(after(ms(10), ms(999), false).await, Closed, "too short");
    assert_eq!(after(secs(2), secs(3), false).await, Closed, "not far beyond the usual");
    assert_eq!(after(ms(10), secs(5), true).await, Closed, "others succeeded");
}

#[tokio::test(start_paused = true)]
async fn forcing_holds_until_a_reset() {
    let mut rig = Rig::new(settings());
    rig.breaker.force_open();
    rig.mock.set_ready(false);
    sleep(secs(86_400)).await;
    assert_eq!(rejection(rig.service.call(Ask::Succeed).await).kind(), RejectionKind::BreakerOpen);
    assert_eq!((rig.mock.readiness_polls(), rig.resource.status().health), (0, Health::Down));

    rig.mock.set_ready(true);
    rig.breaker.force_closed();
    assert_eq!((rig.send(50, Ask::Fail).await, rig.mock.calls()), (ForcedClosed, 50));
    rig.breaker.reset();
    assert_eq!(rig.send(9, Ask::Fail).await, Closed);
    assert_eq!(rig.send(1, Ask::Fail).await, Open);
}

#[tokio::test(start_paused = true)]
async fn observing_rejects_nothing_and_shuts_no_guard() {
    let mut rig = Rig::new(settings().observe_only(true));
    assert_eq!((rig.send(25, Ask::Fail).await, rig.mock.calls()), (Open, 25));
    assert_eq!(rig.resource.snapshot().count("breaker", Event::WouldReject), 15);
    assert_eq!(rig.resource.status().health, Health::Degraded);
}

#[tokio::test(start_paused = true)]
async fn one_keys_breaker_spares_the_others_and_survives_a_flood_of_keys() {
    let resource = Resource::from("test");
    let breakers = KeyedBreaker::new(&resource, settings().max_keys(16), |&key: &u32| Some(key));
    let backend = service_fn(async |key: u32| if key == 0 { Err("down") } else { Ok(()) });
    let mut service = breakers.unwrap().layer(Plain::new()).layer(backend);
    for key in [0; 10].into_iter().chain(1..5000) {
        assert_eq!(service.call(key).await.is_ok(), key != 0);
    }
    assert_eq!(rejection(service.call(0).await).kind(), RejectionKind::BreakerOpen);
    assert_eq!(resource.status().health, Health::Degraded);
}

#[test]
fn changes_from_many_threads_arrive_in_order_and_the_newest_is_the_live_state() {
    let rig = Rig::new(settings());
    let mut changes = rig.registry.subscribe();
    let mut newest = None::<seawall_core::Change>;
    let mut listen = || {
        while let Some(change) = changes.try_next() {
            let _ = (rig.breaker.state(), rig.resource.snapshot());
            assert!(newest.as_ref().is_none_or(|it| it.sequence < change.sequence));
            newest = Some(change);
        }
    };
    std::thread::scope(|scope| {
        let flip = || {
            (0..125).for_each(|n| {
                if n % 2 == 0 { rig.breaker.force_open() } else { rig.breaker.reset() }
            })
        };
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(flip)).collect();
        while !threads.iter().all(|thread| thread.is_finished()) {
            listen();
        }
    });
    listen();
    assert_eq!(rig.breaker.state(), ForcedOpen);
    assert_eq!(newest.unwrap().status, rig.resource.status());
}
