//! The half-open state.

use seawall_core::{BoxError, Health, Rejection, RejectionKind};
use tokio::time::sleep;
use tower::{ServiceExt, service_fn};

use super::*;
use BreakerState::*;

#[tokio::test(start_paused = true)]
async fn a_trial_that_hangs_is_dropped_panics_or_is_refused_gives_way_to_the_next() {
    for mishap in ["hangs", "is dropped", "panics", "is refused"] {
        let mut rig = Rig::half_open(settings().trial_timeout(secs(2))).await;
        let mut hung = None;
        match mishap {
            "hangs" => hung = Some(started(rig.service.call(Ask::Hang))),
            "is dropped" => drop(started(rig.service.call(Ask::Hang))),
            "panics" => drop(tokio::spawn(rig.service.call(Ask::PanicLater)).await.unwrap_err()),
            _ => {
                let full = Rejection::new(RejectionKind::BulkheadFull, "inner");
                let refusing = service_fn(|()| async { Err::<(), BoxError>(full.clone().into()) });
                rig.breaker.layer(Plain::new()).layer(refusing).oneshot(()).await.unwrap_err();
            }
        }
        if hung.is_some() {
            assert_eq!(
                rejection(rig.service.call(Ask::Succeed).await).retry_after(),
                Some(secs(2))
            );
            sleep(secs(2)).await;
        }
        assert_eq!(rig.send(1, Ask::Succeed).await, Closed, "after a trial that {mishap}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_allowed_number_of_trials_gets_through_and_all_must_succeed() {
    let rig = Rig::half_open(settings().trials(2)).await;
    let call = |n: u64| tokio::spawn(rig.service.clone().oneshot(Ask::SucceedAfter(ms(10 * n))));
    let calls: Vec<_> = (1..=50).map(call).collect();
    sleep(ms(15)).await;
    assert_eq!((rig.mock.calls(), rig.breaker.state()), (3, HalfOpen));
    let mut rejected = 0;
    for call in calls {
        rejected += u32::from(rejected_as(&call.await.unwrap()).is_some());
    }
    assert_eq!((rejected, rig.breaker.state()), (48, Closed));
}

#[tokio::test(start_paused = true)]
async fn a_result_from_before_the_trip_decides_nothing() {
    for late in [Ask::SucceedAfter(secs(2)), Ask::FailAfter(secs(2))] {
        let mut rig = Rig::new(settings().consecutive_failures(1));
        let slow = started(rig.service.call(late));
        rig.send(1, Ask::Fail).await;
        sleep(secs(1)).await;
        let trial = started(rig.service.call(Ask::SucceedAfter(secs(2))));
        let _ = slow.await;
        assert_eq!(rig.breaker.state(), HalfOpen);
        trial.await.unwrap();
        assert_eq!(rig.breaker.state(), Closed);
    }
}

#[tokio::test(start_paused = true)]
async fn the_open_time_doubles_to_its_cap_and_a_lasting_recovery_resets_it() {
    let mut rig = Rig::half_open(settings()).await;
    for expected in [2, 4, 8, 16, 30, 30] {
        rig.send(1, Ask::Fail).await;
        assert_eq!(
            rejection(rig.service.call(Ask::Succeed).await).retry_after(),
            Some(secs(expected))
        );
        sleep(secs(expected)).await;
    }
    rig.send(1, Ask::Succeed).await;
    sleep(secs(10)).await;
    rig.send(1, Ask::Fail).await;
    assert_eq!(rejection(rig.service.call(Ask::Succeed).await).retry_after(), Some(secs(1)));
}

#[tokio::test(start_paused = true)]
async fn health_follows_the_clock_and_subscribers_hear_of_it_without_traffic() {
    let mut rig = Rig::new(settings().open_for(secs(10)));
    let mut changes = rig.registry.subscribe();
    rig.send(10, Ask::Fail).await;
    assert_eq!(changes.next().await.status.reason, "breaker open: 10 failures in a row");
    let (change, took) = timed(changes.next()).await;
    assert_eq!((change.status.health, took), (Health::Degraded, secs(10)));
    rig.send(1, Ask::Succeed).await;
    assert_eq!(rig.resource.status().health, Health::Healthy);
}

#[tokio::test(start_paused = true)]
async fn the_largest_durations_do_not_panic() {
    let most = std::time::Duration::MAX;
    let mut rig =
        Rig::new(settings().open_for(most).window(most).trial_timeout(most).slow_call(most));
    assert_eq!(rig.send(11, Ask::Fail).await, Open);
}
