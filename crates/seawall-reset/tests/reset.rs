//! The reset's contract and behaviour, on paused time.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use seawall_core::context::{self, Expiry};
use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::{BoxError, Health, Percent, Plain, Resource, Verdict};
use seawall_http::Http;
use seawall_reset::{Reset, ResetService, ResetSettings};
use seawall_sim::{Backend, Scenario};
use seawall_testkit::*;
use tokio::time::{Instant, sleep, sleep_until};
use tower::layer::layer_fn;
use tower::{Service, ServiceExt, service_fn};

fn reset() -> Reset {
    Reset::new("it", ResetSettings::default()).unwrap()
}

fn over<S: Clone + Send + Sync + 'static, P>(
    reset: &Reset,
    protocol: P,
    it: S,
) -> ResetService<S, P> {
    let first = it.clone();
    reset.connect(protocol, move || ready(Ok::<_, BoxError>(it.clone()))).starting_with(first)
}

async fn send<S: Service<Ask> + Clone>(service: &S, ask: Ask, count: usize) {
    join_all((0..count).map(|_| service.clone().oneshot(ask))).await;
    sleep(ms(1)).await;
}

#[tokio::test(start_paused = true)]
async fn keeps_the_contract() {
    let build = |resource: &Resource| {
        let reset = Reset::new(resource, ResetSettings::default()).unwrap();
        layer_fn(move |mock| over(&reset, Plain::new(), mock))
    };
    Contract::of(build).check().await;
    fits_hosts(layer_fn(|host| over(&reset(), Http::new(), host))).await;
}

/// Poisson traffic on a connection that fails `errors` of its calls from `decays` on. Later
/// connections are sound. Gives the time from then until the first reset.
async fn first_reset(
    seed: u64,
    rate: f64,
    errors: f64,
    decays: Duration,
    length: Duration,
) -> Option<Duration> {
    let (start, reset) = (Instant::now(), reset());
    let backend = Backend::new(&Scenario::new(1000, ms(10)), seed);
    let made = Arc::new(Mutex::new(Vec::new()));
    let log = made.clone();
    let mut service = reset.connect(Plain::new(), move || {
        log.lock().push(start.elapsed());
        let (backend, is_first) = (backend.clone(), log.lock().len() == 1);
        ready(Ok::<_, BoxError>(service_fn(move |luck: f64| {
            let (work, fails) = (backend.work(), luck < errors && start.elapsed() >= decays);
            async move {
                work.await;
                if is_first && fails { Err("garbled") } else { Ok(()) }
            }
        })))
    });
    let (mut random, mut at) = (fastrand::Rng::with_seed(seed), Duration::ZERO);
    while at < length {
        at += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / rate);
        if start + at > Instant::now() {
            sleep_until(start + at).await;
        }
        tokio::spawn(service.call(random.f64()));
    }
    let made = made.lock();
    assert_eq!(reset.resets() + 1, made.len() as u64);
    assert!(made.len() <= 2, "a sound connection was reset");
    made.get(1).map(|at| *at - decays)
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_decays_to_15_percent_is_reset_within_5_seconds() {
    let mut times = Vec::new();
    for seed in 0..100 {
        times.push(first_reset(seed, 100.0, 0.15, secs(5), secs(12)).await.unwrap());
    }
    times.sort();
    println!("15% errors at 100/s: reset after {:?} (median), {:?} (worst)", times[50], times[99]);
    assert!(times[99] <= secs(5));
}

#[tokio::test(start_paused = true)]
async fn a_steady_tenth_of_a_percent_never_resets() {
    for (rate, length) in [(1.0, secs(3600)), (100.0, secs(60)), (10_000.0, secs(10))] {
        for seed in 0..5 {
            assert_eq!(first_reset(seed, rate, 0.001, secs(0), length).await, None);
        }
        println!("0.1% errors at {rate}/s: no reset in 5 runs of {length:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn time_drains_a_quiet_connection_unless_it_is_dead() {
    for (gap, successes, resets) in [(secs(61), 1, 0), (secs(10), 1, 1), (secs(61), 0, 1)] {
        let reset = reset();
        let service = over(&reset, Plain::new(), Mock::new());
        for _ in 0..20 {
            send(&service, Ask::Fail, 1).await;
            send(&service, Ask::Succeed, successes).await;
            sleep(gap).await;
        }
        assert_eq!(reset.resets(), resets);
    }
}

#[tokio::test(start_paused = true)]
async fn many_clones_cause_one_rebuild_and_calls_finish_on_the_old_connection() {
    let (reset, resource) = {
        let resource = Resource::from("it");
        (Reset::new(&resource, ResetSettings::default()).unwrap(), resource)
    };
    let open = Arc::new(());
    let maker = service_fn(async |open: std::sync::Weak<()>| {
        sleep(ms(100)).await;
        let held = open.upgrade();
        Ok::<_, BoxError>(Mock::new().map_response(move |number| (held.is_some(), number).1))
    });
    let service = reset.make(Plain::new(), maker, Arc::downgrade(&open));
    let connections = || Arc::strong_count(&open) - 1;
    assert_eq!(connections(), 0);
    send(&service, Ask::Succeed, 50).await;
    assert_eq!((connections(), reset.resets()), (1, 0));
    sleep(secs(1)).await;

    let _idle = service.clone().ready_oneshot().await.unwrap();
    let slow = started(service.clone().call(Ask::SucceedAfter(secs(5))));
    let late = started(send(&service, Ask::FailAfter(secs(3)), 50));
    send(&service, Ask::Fail, 100).await;
    assert_eq!(resource.status().health, Health::Degraded);
    assert_eq!(service.clone().call(Ask::Succeed).await.unwrap(), 202, "the old one still serves");
    sleep(ms(100)).await;
    assert_eq!(service.clone().call(Ask::Succeed).await.unwrap(), 1);
    late.await;
    assert_eq!(slow.await.unwrap(), 51);
    sleep(secs(60)).await;
    assert_eq!((connections(), reset.resets()), (1, 1));
    assert_eq!(resource.status().health, Health::Healthy);
}

#[tokio::test(start_paused = true)]
async fn resets_that_do_not_help_back_off() {
    let reset = reset();
    let service = over(&reset, Plain::new(), Mock::new());
    for _ in 0..600 {
        send(&service, Ask::Fail, 11).await;
        sleep(ms(99)).await;
    }
    assert!((7..=9).contains(&reset.resets()), "{}", reset.resets());
    sleep(secs(70)).await;
    let before = reset.resets();
    send(&service, Ask::Fail, 11).await;
    assert_eq!(reset.resets(), before + 1);
}

#[tokio::test(start_paused = true)]
async fn connecting_survives_errors_panics_and_hangs() {
    let attempts = Arc::new(AtomicU32::new(0));
    let counted = attempts.clone();
    let mut service = reset().connect(Plain::new(), move || {
        let attempt = counted.fetch_add(1, Relaxed);
        assert_ne!(attempt, 1, "asked to panic");
        async move {
            match attempt {
                0 => Err("refused"),
                2 => std::future::pending().await,
                _ => Ok(Mock::new()),
            }
        }
    });
    for _ in 0..10 {
        assert_eq!(service.call(Ask::Succeed).await.unwrap_err().to_string(), "refused");
    }
    assert_eq!(attempts.load(Relaxed), 1);
    sleep(secs(2)).await;
    let error = service.call(Ask::Succeed).await.unwrap_err();
    assert_eq!(error.to_string(), "connecting took too long");
    sleep(secs(3)).await;
    assert_eq!(service.call(Ask::Succeed).await.unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_task_ends_with_the_last_service() {
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let service = reset().connect(Plain::new(), || ready(Err::<Mock, _>("refused")));
    send(&service, Ask::Succeed, 1).await;
    sleep(secs(100)).await;
    assert!(tasks() > 0);
    drop(service);
    sleep(secs(5)).await;
    assert_eq!(tasks(), 0);
}

#[derive(Clone)]
struct Closed;

impl Service<Ask> for Closed {
    type Response = ();
    type Error = &'static str;
    type Future = BoxFuture<'static, Result<(), &'static str>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), &'static str>> {
        Poll::Ready(Err("closed"))
    }

    fn call(&mut self, _: Ask) -> Self::Future {
        unreachable!("it is never ready")
    }
}

#[tokio::test(start_paused = true)]
async fn a_readiness_error_or_an_order_resets_at_once() {
    let reset = reset();
    send(&over(&reset, Plain::new(), Closed), Ask::Succeed, 1).await;
    assert_eq!(reset.resets(), 1);
    let service = over(&reset, Plain::new(), Mock::new());
    service.reset();
    sleep(ms(1)).await;
    assert_eq!(reset.resets(), 2);
}

#[tokio::test(start_paused = true)]
async fn our_timeouts_count_but_callers_deadlines_and_overload_do_not() {
    let reset = reset();
    let overloaded = Plain::new().classify_errors(|_| Some(Verdict::overload()));
    let mut service = over(&reset, overloaded, Mock::new());
    send(&service, Ask::Fail, 50).await;
    for (expiry, resets) in [(Expiry::callers as fn(_, _) -> _, 0), (Expiry::own, 1)] {
        let expiry = expiry(Tick::now(), secs(1));
        let calls: Vec<_> = (0..11).map(|_| started(service.call(Ask::Hang))).collect();
        sleep(secs(1)).await;
        context::cut(expiry, || drop(calls));
        sleep(ms(1)).await;
        assert_eq!(reset.resets(), resets);
    }
}

#[tokio::test(start_paused = true)]
async fn observing_counts_and_keeps_the_connection() {
    let resource = Resource::from("it");
    let reset = Reset::new(&resource, ResetSettings::default().observe_only(true)).unwrap();
    send(&over(&reset, Plain::new(), Mock::new()), Ask::Fail, 22).await;
    assert_eq!((resource.snapshot().count("reset", Event::WouldReject), reset.resets()), (2, 0));
}

#[test]
fn a_bad_setting_names_its_field() {
    let settings = ResetSettings::default;
    for (settings, field) in [
        (settings().tolerate(Percent(100.0)), "tolerate"),
        (settings().tolerate(Percent(f64::NAN)), "tolerate"),
        (settings().backoff(Duration::ZERO), "backoff"),
        (settings().max_backoff(ms(1)), "max_backoff"),
    ] {
        assert_eq!(Reset::new("it", settings).unwrap_err().field(), field);
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_applies_to_what_is_in_the_bucket() {
    let small = || ResetSettings::default().capacity(4);
    for (settings, resets) in [
        (ResetSettings::default(), 0),
        (small(), 1),
        (small().tolerate(Percent(80.0)), 0),
        (small().leak(seawall_core::Rate::per_minute(600)), 0),
        (small().observe_only(true), 0),
    ] {
        let reset = reset();
        let service = over(&reset, Plain::new(), Mock::new());
        send(&service, Ask::Fail, 4).await;
        reset.clone().update(settings.clone()).unwrap();
        assert_eq!(reset.update(small().backoff(secs(0))).unwrap_err().field(), "backoff");
        send(&service, Ask::Succeed, 1).await;
        sleep(secs(1)).await;
        send(&service, Ask::Fail, 1).await;
        assert_eq!((reset.resets(), reset.settings()), (resets, settings));
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_changes_the_times_of_later_attempts() {
    let (reset, attempts) = (reset(), Arc::new(AtomicU32::new(0)));
    let counted = attempts.clone();
    let mut service = reset.connect(Plain::new(), move || {
        counted.fetch_add(1, Relaxed);
        std::future::pending::<Result<Mock, BoxError>>()
    });
    let (result, waited) = timed(service.call(Ask::Succeed)).await;
    assert_eq!((result.is_err(), waited), (true, secs(10)));
    let hasty = ResetSettings::default().connect_timeout(ms(90));
    reset.update(hasty.backoff(ms(10)).max_backoff(ms(10))).unwrap();
    sleep(secs(10)).await;
    assert!((95..=105).contains(&attempts.load(Relaxed)), "{attempts:?}");
}
