//! Settings that change under services that were built before.

use seawall_core::admit::{Admission, Policy};
use seawall_core::key::KeyBy;
use seawall_core::{Pressure, Registry, Status};

use super::*;

#[tokio::test(start_paused = true)]
async fn the_limit_is_clamped_and_calls_stay_counted() {
    let (resource, mock) = (Resource::from("test"), Mock::new());
    let shed = shed(&resource, at_most(2).queue(0));
    let mut service = shed.layer(Plain::new()).layer(mock.clone());
    let mut calls = Vec::new();
    for (settings, limit, running, queued) in [
        (at_most(9).queue(0), 2, 2, 0),
        (at_most(9).queue(0).min_limit(4), 4, 4, 0),
        (at_most(3).queue(2), 3, 4, 2),
        (at_most(3).observe_only(true), 3, 4 + 5, 0),
    ] {
        shed.update(settings.clone()).unwrap();
        assert_eq!(shed.update(at_most(0)).unwrap_err().field(), "max_limit");
        let fresh = [(); 5].map(|()| Box::pin(service.call(Ask::Hang)));
        calls.extend(
            fresh.into_iter().filter_map(|mut it| poll_once(&mut it).is_pending().then_some(it)),
        );
        assert_eq!((shed.limit(), mock.running(), shed.settings()), (limit, running, settings));
        let gauges = &resource.snapshot().stages["shed"].gauges;
        assert_eq!([gauges["limit"], gauges["queued"]], [limit, queued].map(f64::from));
    }
    drop(calls);
    assert_eq!(resource.snapshot().stages["shed"].gauges["in_flight"], 0.0);
}

#[tokio::test(start_paused = true)]
async fn triggers_come_and_go() {
    let plain = || ShedSettings::default().min_limit(100);
    let shed = shed(&"test".into(), plain());
    let admitted = async |settings, seconds| {
        shed.update(settings).unwrap();
        admitted_a_second(&shed, Priority::Normal, Ask::SucceedAfter(ms(50)), seconds).await
    };
    let slowly = plain().inbound_rate(Rate::per_second(300));
    for settings in [slowly, plain().in_flight(20), plain().latency(ms(20))] {
        assert!(admitted(settings, 4).await < 500);
        assert!(admitted(plain(), 1).await > 850);
    }
}

#[tokio::test(start_paused = true)]
async fn sessions_begin_and_outlast_updates() {
    let shed = Shed::keyed("test", at_most(1), |&user: &u32| Some(user)).unwrap();
    let work = service_fn(|_: u32| async {
        sleep(ms(1)).await;
        Ok::<_, BoxError>(())
    });
    let mut service = shed.layer(Plain::new()).layer(work);
    let mut newcomers = 100..;
    // With one place in the queue, a session takes it from a newcomer.
    let mut is_established = async |settings: ShedSettings, user| {
        shed.update(settings.queue(1)).unwrap();
        let users = [9, newcomers.next().unwrap(), user];
        let is_served = join_all(users.map(|user| service.call(user))).await[2].is_ok();
        service.call(user).await.unwrap();
        is_served
    };
    let by_user = || at_most(1).session(KeyBy::Custom("user".into()));
    assert!(!is_established(at_most(1), 1).await);
    assert!(!is_established(by_user(), 1).await);
    sleep(secs(5)).await;
    assert!(is_established(by_user().max_sessions(50), 1).await);
    sleep(secs(5)).await;
    assert!(!is_established(by_user().session_idle(secs(1)), 1).await);
    assert!(!is_established(at_most(1), 1).await);
}

#[tokio::test(start_paused = true)]
async fn a_new_max_sessions_forgets_sessions_or_makes_room() {
    let (resource, by_user) = (Resource::from("test"), KeyBy::Custom("user".into()));
    let keeping = |sessions| at_most(9).session(by_user.clone()).max_sessions(sessions);
    let shed = Shed::keyed(&resource, keeping(10), |&user: &u32| Some(user)).unwrap();
    let work = service_fn(|_: u32| std::future::ready(Ok::<_, BoxError>(())));
    let (mut service, mut users) = (shed.layer(Plain::new()).layer(work), 0..);
    for (sessions, newcomers, forgotten) in [(10, 10, 0), (4, 0, 6), (4, 1, 7), (20, 16, 7)] {
        shed.update(keeping(sessions)).unwrap();
        for user in users.by_ref().take(newcomers) {
            service.call(user).await.unwrap();
        }
        assert_eq!(resource.snapshot().count("shed", Event::KeyEvicted), forgotten);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_lag_decides_whether_a_late_scheduler_sheds() {
    let shed = shed(&"test".into(), ShedSettings::default());
    let service = shed.layer(Plain::new()).layer(Mock::new());
    for (lag, sheds) in [(Some(50), true), (Some(500), false), (Some(50), true), (None, false)] {
        shed.update(ShedSettings::default().lag(lag.map(ms))).unwrap();
        sleep(secs(3)).await;
        let mut is_shed = false;
        for _ in 0..5 {
            let call = service.clone().oneshot(Ask::Succeed);
            is_shed |= context::with_priority(Priority::Sheddable, call).await.is_err();
            // A jump of the clock makes every timer late, as a blocked thread does.
            tokio::time::advance(ms(200)).await;
        }
        assert_eq!(is_shed, sheds, "{lag:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn standing_down_leaves_nothing_behind_until_the_next_update() {
    let resource = Registry::new().server("test");
    let shed = shed(&resource, at_most(1));
    let service = shed.layer(Plain::new()).layer(Mock::new());
    for _ in 0..2 {
        shed.update(at_most(1)).unwrap();
        admitted_a_second(&shed, Priority::Normal, Ask::SucceedAfter(ms(20)), 2).await;
        assert_eq!(resource.service_pressure(), Pressure::High);
        assert_eq!(resource.status().reason, "shedding load");
        let call = service.clone().oneshot(Ask::Succeed);
        let mut waiter = started(context::with_priority(Priority::Critical, call));
        assert_eq!(resource.snapshot().gauge("shed", "limit"), Some(1.0));
        shed.stand_down();
        assert_eq!(resource.snapshot().gauge("shed", "limit"), Some(0.0));
        assert!(matches!(poll_once(&mut waiter), std::task::Poll::Ready(Ok(_))));
        sleep(ms(50)).await;
        assert_eq!(resource.service_pressure(), Pressure::Normal);
        assert_eq!(resource.status(), Status::healthy());
        // The publisher of the metrics ends by itself.
        sleep(secs(3)).await;
        assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
    }
}

#[test]
fn updates_under_load_keep_the_bound_and_lose_no_place() {
    let resource = Resource::from("test");
    let (shed, inside) = (shed(&resource, at_most(2).queue(0)), AtomicU32::new(0));
    std::thread::scope(|scope| {
        let call = || {
            if let Admission::Go(_permit) = shed.admit(&()) {
                assert!(inside.fetch_add(1, Relaxed) < 2);
                std::thread::yield_now();
                inside.fetch_sub(1, Relaxed);
            }
        };
        let callers = [(); 3].map(|()| scope.spawn(move || (0..20_000).for_each(|_| call())));
        let mut random = fastrand::Rng::with_seed(1);
        while !callers.iter().all(|caller| caller.is_finished()) {
            let limit = random.u32(1..=2);
            shed.update(at_most(limit).min_limit(limit).queue(0)).unwrap();
        }
    });
    assert_eq!(resource.snapshot().stages["shed"].gauges["in_flight"], 0.0);
}

#[tokio::test(start_paused = true)]
async fn a_throttle_judges_what_it_remembers_by_its_new_settings() {
    fastrand::seed(1);
    let usual = ThrottleSettings::default;
    let throttle = Throttle::new("test", usual().observe_only(true)).unwrap();
    let backend = service_fn(|verdict| std::future::ready(Ok::<Verdict, BoxError>(verdict)));
    let protocol = Plain::new().classify(|verdict: &Verdict| Some(*verdict));
    let mut service = throttle.layer(protocol).layer(backend);
    for call in 0..1000 {
        let verdict = if call % 10 == 0 { Verdict::success() } else { Verdict::overload() };
        service.call(verdict).await.unwrap();
    }
    for (settings, holds_back) in [
        (usual(), true),
        (usual().ratio(50.0), false),
        (usual(), true),
        (usual().window(ms(10)), false),
    ] {
        throttle.update(settings.clone()).unwrap();
        assert_eq!(throttle.update(usual().ratio(1.0)).unwrap_err().field(), "ratio");
        sleep(secs(1)).await;
        let results = join_all([(); 20].map(|()| service.call(Verdict::success()))).await;
        assert_eq!(
            (results.iter().any(Result::is_err), throttle.settings()),
            (holds_back, settings)
        );
    }
}
