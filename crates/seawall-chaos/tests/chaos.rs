//! Fault injection on paused time.

use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use seawall_breaker::Breaker;
use seawall_chaos::{Chaos, ChaosSettings, OptIn};
use seawall_core::key::KeyBy;
use seawall_core::meter::Event;
use seawall_core::turn::Turn;
use seawall_core::{BoxError, PathPattern, Percent, Plain, RejectionKind, Resource, Secret};
use seawall_http::{Http, HttpKeys};
use seawall_testkit::*;
use tower::{Layer, Service, ServiceExt, service_fn};

const ALLOW: OptIn = OptIn::allow_faults();

fn fault() -> ChaosSettings {
    ChaosSettings::default()
}

fn chaos(fault: ChaosSettings) -> Chaos {
    Chaos::new(ALLOW, "test", [fault]).unwrap()
}

/// Whether each of `count` calls failed, and how long it took.
async fn run(chaos: &Chaos, count: usize) -> Vec<(bool, Duration)> {
    let mut calls = Vec::new();
    for _ in 0..count {
        let service = chaos.layer(Plain::new()).layer(Mock::new());
        let (result, took) = timed(service.oneshot(Ask::Succeed)).await;
        calls.push((result.is_err(), took));
    }
    calls
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    let build = |fault: ChaosSettings| {
        move |it: &Resource| Chaos::new(ALLOW, it, [fault.clone()]).unwrap().layer(Plain::new())
    };
    Contract::of(build(fault().abort(true))).check().await;
    Contract::of(build(fault().latency(ms(1)))).check().await;
    fits_hosts(chaos(fault().latency(ms(1))).layer(Http::new())).await;
}

#[tokio::test(start_paused = true)]
async fn a_seed_repeats_its_run_and_keeps_to_the_share_and_the_jitter() {
    let seeded = |seed| {
        chaos(fault().error(true).share(Percent(20.0)).latency(ms(10)).jitter(ms(40)).seed(seed))
    };
    let mut previous = Vec::new();
    for seed in 0..10 {
        let calls = run(&seeded(seed), 2000).await;
        assert_eq!(calls, run(&seeded(seed), 2000).await);
        assert_ne!(calls, previous);
        let struck: Vec<_> = calls.iter().filter(|call| call.0).map(|call| call.1).collect();
        assert!((340..460).contains(&struck.len()), "{}", struck.len());
        assert!((ms(10)..ms(13)).contains(struck.iter().min().unwrap()));
        assert!((ms(48)..=ms(51)).contains(struck.iter().max().unwrap()));
        assert!(calls.iter().all(|call| call.0 || call.1.is_zero()));
        previous = calls;
    }
}

#[tokio::test(start_paused = true)]
async fn faults_with_one_seed_draw_apart() {
    let half = fault().error(true).share(Percent(50.0));
    let chaos = Chaos::new(ALLOW, "test", [half.clone(), half]).unwrap();
    let failed = run(&chaos, 2000).await.iter().filter(|call| call.0).count();
    assert!((1420..1580).contains(&failed), "{failed}");
}

#[tokio::test(start_paused = true)]
async fn errors_open_a_breaker_and_latency_is_no_queue() {
    let (breaker, mock) = (Breaker::new("test", Default::default()).unwrap(), Mock::new());
    let faulty = chaos(fault().error(true).latency(ms(5))).layer(Plain::new()).layer(mock.clone());
    let mut service = breaker.layer(Plain::new()).layer(faulty);

    let turn = Turn::begin();
    let call = started(service.call(Ask::Succeed));
    assert!(!turn.queued());
    let first = rejection(call.await);
    assert_eq!((first.kind(), first.was_sent()), (RejectionKind::Injected, true));
    for _ in 0..100 {
        service.call(Ask::Succeed).await.unwrap_err();
    }
    assert_eq!(rejection(service.call(Ask::Succeed).await).kind(), RejectionKind::BreakerOpen);
    assert_eq!(mock.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn only_calls_that_match_both_path_and_key_are_struck() {
    let fault = fault().error(true).paths(PathPattern::from("/items/{id}"));
    let fault = fault.key(KeyBy::Header("tenant".into())).values(Secret::from("canary"));
    let chaos = Chaos::keyed(ALLOW, "test", [fault], HttpKeys::default()).unwrap();
    let inner = service_fn(async |_| Ok::<_, BoxError>(Response::new(String::new())));
    let mut service = chaos.layer(Http::new()).layer(inner);
    for (path, header, value, struck) in [
        ("/items/1", "tenant", "canary", true),
        ("/items;v=2/1", "tenant", "canary", true),
        ("/items/1", "tenant", "shop", false),
        ("/items/1", "other", "canary", false),
        ("/orders/1", "tenant", "canary", false),
    ] {
        let request = Request::get(path).header(header, value).body(()).unwrap();
        assert_eq!(service.call(request).await.is_err(), struck, "{path} {header} {value}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_aborted_body_never_ends_well() {
    use Script::{Data, Hang, Trailer};
    for (script, abort_after, expected) in [
        (&[Data("a")][..], 0, 0),
        (&[Data("a")], 5, 0),
        (&[Data("a"), Data("b"), Data("c")], 1, 1),
        (&[Data("a"), Hang], 1, 1),
        (&[Data("a"), Trailer("grpc-status", "0")], 5, 1),
        (&[Data("a"), Script::Wait(ms(1))], 5, 1),
    ] {
        let respond =
            async |()| Ok::<_, BoxError>(Response::new(ScriptedBody::new(script.to_vec())));
        let layer = chaos(fault().abort(true).abort_after(abort_after)).layer(Http::new());
        let mut body = layer.layer(service_fn(respond)).oneshot(()).await.unwrap().into_body();
        for _ in 0..expected {
            body.frame().await.unwrap().unwrap();
        }
        let last = body.frame().await.unwrap();
        assert_eq!(rejected_as(&last), Some(RejectionKind::Injected), "{script:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stopped_or_observing_fault_strikes_nothing() {
    let resource = Resource::from("test");
    let faults = [fault().latency(secs(1)).observe_only(true), fault().error(true)];
    let chaos = Chaos::new(ALLOW, &resource, faults).unwrap();
    assert_eq!(run(&chaos, 3).await, [(true, Duration::ZERO); 3]);
    chaos.set_active(false);
    assert_eq!(run(&chaos, 3).await, [(false, Duration::ZERO); 3]);
    let count = |event| resource.snapshot().count("chaos", event);
    assert_eq!((count(Event::Injected), count(Event::WouldReject)), (3, 3));
}

#[tokio::test(start_paused = true)]
async fn the_longest_latency_is_a_hang() {
    let layer = chaos(fault().latency(Duration::MAX).jitter(Duration::MAX)).layer(Plain::new());
    let call = layer.layer(Mock::new()).oneshot(Ask::Succeed);
    assert!(tokio::time::timeout(secs(86_400), call).await.is_err());
}

#[test]
fn a_bad_setting_is_named() {
    let error = || fault().error(true);
    for (settings, field) in [
        (fault(), "error"),
        (error().share(Percent(101.0)), "share"),
        (error().abort(true), "abort"),
        (error().abort_after(1), "abort_after"),
        (error().key(KeyBy::Ip), "key"),
        (error().paths(PathPattern::from("/a")), "paths"),
        (error().values(Secret::from("a")), "values"),
    ] {
        assert_eq!(Chaos::new(ALLOW, "test", [settings]).unwrap_err().field(), field);
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_replaces_the_faults_of_an_existing_service() {
    let chaos = Chaos::new(ALLOW, "test", []).unwrap();
    let mut service = chaos.layer(Plain::new()).layer(Mock::new());
    for (faults, fails, took) in [
        (vec![fault().error(true)], true, 0),
        (vec![fault().latency(ms(30))], false, 30),
        (vec![fault().error(true).observe_only(true)], false, 0),
        (vec![], false, 0),
    ] {
        chaos.update(faults.clone()).unwrap();
        assert!(chaos.update([fault().error(true), fault()]).is_err());
        let (result, time) = timed(service.call(Ask::Succeed)).await;
        assert_eq!((result.is_err(), time, chaos.settings()), (fails, ms(took), faults));
    }
}

#[tokio::test(start_paused = true)]
async fn an_unchanged_fault_goes_on_with_its_draws() {
    let half = || fault().error(true).share(Percent(50.0));
    let updated = chaos(half());
    let first = run(&updated, 20).await;
    updated.update([half()]).unwrap();
    assert_eq!([first, run(&updated, 20).await].concat(), run(&chaos(half()), 40).await);
}
