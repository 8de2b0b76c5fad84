//! Marked data on paused time.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use futures_util::FutureExt;
use seawall_breaker::Breaker;
use seawall_core::key::{KeyBy, Keys};
use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::{BoxError, Plain, Registry, RejectionKind, Resource, ResourceSnapshot, context};
use seawall_http::{ClientIp, Http, HttpKeys, RespondLayer};
use seawall_mark::*;
use seawall_sim::{Backend, Scenario};
use seawall_testkit::*;
use seawall_timeout::{Deadline, Timeout};
use tokio::time::{Instant, sleep};
use tower::{Layer, Service, ServiceBuilder, ServiceExt, service_fn};

const BAD: u32 = 0;

fn settings() -> MarkSettings {
    MarkSettings::default()
}

fn numbers(resource: impl Into<Resource>, settings: MarkSettings) -> Marks<impl Keys<u32>> {
    Marks::new(resource, settings, |&key: &u32| Some(key)).unwrap()
}

/// Each kind of `Ask` is a key.
fn asks() -> Marks<impl Keys<Ask> + Send + Sync> {
    Marks::new("db", settings(), |ask: &Ask| Some(format!("{ask:?}"))).unwrap()
}

fn listed<K>(marks: &Marks<K>) -> Vec<String> {
    marks.list().into_iter().map(|mark| mark.key).collect()
}

async fn spoilt(key: u32) -> Result<u32, &'static str> {
    if key == BAD { Err("corrupt") } else { Ok(key) }
}

struct Trial {
    marked: Vec<String>,
    numbers: ResourceSnapshot,
    failures: u32,
}

/// Six seconds of 1,000 calls a second that take a lognormal 10 ms, through marks and a breaker.
async fn trial(
    seed: u64,
    with_marks: bool,
    key: impl Fn(&mut fastrand::Rng, Duration) -> u32,
    fail_rate: impl Fn(u32, Duration) -> f64,
    breaker: seawall_breaker::BreakerSettings,
) -> Trial {
    let resource = Registry::new().resource("db");
    let keys = |&(key, _): &(u32, bool)| Some(key);
    let marks = Marks::new(&resource, settings().observe_only(!with_marks), keys).unwrap();
    let scenario = Scenario::new(1000, ms(10));
    assert_eq!(scenario.sigma, 0.5);
    let (backend, failures) = (Backend::new(&scenario, seed), Arc::new(AtomicU32::new(0)));
    let counted = failures.clone();
    let mut service = ServiceBuilder::new()
        .layer(marks.layer(Plain::new()))
        .layer(Breaker::new(&resource, breaker).unwrap().layer(Plain::new()))
        .service_fn(move |(_, fails): (u32, bool)| {
            counted.fetch_add(fails.into(), Relaxed);
            backend.work().map(move |()| if fails { Err("failed") } else { Ok(()) })
        });
    let (mut random, began) = (fastrand::Rng::with_seed(seed), Instant::now());
    while began.elapsed() < secs(6) {
        let key = key(&mut random, began.elapsed());
        tokio::spawn(service.call((key, random.f64() < fail_rate(key, began.elapsed()))));
        sleep(ms(1)).await;
    }
    Trial { marked: listed(&marks), numbers: resource.snapshot(), failures: failures.load(Relaxed) }
}

#[tokio::test(start_paused = true)]
async fn a_hot_bad_key_is_marked_and_does_not_open_the_breaker() {
    for share in [0.01, 0.1, 0.6] {
        let key = |random: &mut fastrand::Rng, at| {
            if at > secs(1) && random.f64() < share { BAD } else { random.u32(1..100) }
        };
        let fails = |key, _| f64::from(key == BAD);
        let mut worst = 0;
        for seed in 0..10 {
            let run = trial(seed, true, key, fails, Default::default()).await;
            assert_eq!(run.marked, ["0"], "share {share}, seed {seed}");
            assert_eq!(run.numbers.count("breaker", Event::Opened), 0, "{share}, seed {seed}");
            worst = worst.max(run.failures);
        }
        let bare = trial(0, false, key, fails, Default::default()).await;
        let opened = bare.numbers.count("breaker", Event::Opened);
        println!(
            "share {share}: at most {worst} bad calls; unmarked {}, and {opened} openings",
            bare.failures
        );
        assert!(worst <= 30);
        assert_eq!(opened > 0, share > 0.5);
    }
}

#[tokio::test(start_paused = true)]
async fn outages_and_brownouts_mark_nothing() {
    // A breaker that stays closed lets the marks see every failure.
    let lax = || seawall_breaker::BreakerSettings::default().observe_only(true);
    for (keys, rate) in [(1, 1.0), (2, 1.0), (100, 1.0), (2, 0.5), (20, 0.9), (5, 0.2), (100, 0.05)]
    {
        for seed in 0..5 {
            let fails = |_, at| if (secs(1)..secs(4)).contains(&at) { rate } else { 0.0 };
            let run = trial(seed, true, |random, _| random.u32(..keys), fails, lax()).await;
            let marked = run.numbers.count("mark", Event::Marked);
            assert_eq!(marked, 0, "{keys} keys, {rate} failing, seed {seed}");
            assert!(run.failures >= 5);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_still_opens_the_breaker_and_a_bad_key_is_found_after_it() {
    let fails = |key, at| f64::from(key == BAD || at < ms(500));
    let run = trial(1, true, |random, _| random.u32(..20), fails, Default::default()).await;
    assert_eq!(run.numbers.count("breaker", Event::Opened), 1);
    assert_eq!(run.marked, ["0"]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_one_key_is_paused_until_it_is_answered() {
    let (marks, mock) = (Marks::new("db", settings(), |_: &Ask| Some(1)).unwrap(), Mock::new());
    let not_found = Plain::new().classify(|_: &u32| Some(seawall_core::Verdict::caller_error()));
    let mut service = marks.layer(not_found).layer(mock.clone());
    for _ in 0..100 {
        service.call(Ask::Fail).await.unwrap_err();
    }
    assert_eq!((mock.calls(), marks.list().len()), (5, 0));
    let paused = rejection(service.call(Ask::Succeed).await);
    assert_eq!((paused.kind(), paused.retry_after()), (RejectionKind::BreakerOpen, Some(secs(1))));
    sleep(secs(1)).await;
    for _ in 0..10 {
        service.call(Ask::Succeed).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn panics_count_even_if_they_are_caught() {
    for ask in [Ask::PanicInCall, Ask::PanicLater] {
        let marks = asks();
        let mut service = marks.layer(Plain::new()).layer(Mock::new());
        for _ in 0..10 {
            let mut call = Box::pin(service.clone().oneshot(ask));
            let _ = AssertUnwindSafe(&mut call).catch_unwind().await;
            drop(call);
            for _ in 0..10 {
                service.call(Ask::Succeed).await.unwrap();
            }
        }
        assert_eq!(listed(&marks), [format!("{ask:?}")]);
        assert_eq!(marks.list()[0].reason, "it keeps panicking");
    }
}

#[tokio::test(start_paused = true)]
async fn our_timeouts_count_and_impatient_callers_do_not() {
    for is_ours in [true, false] {
        let marks = asks();
        let timeout = Timeout::new("db", Default::default()).unwrap().layer(Plain::new());
        let deadline = Deadline::new("db", Default::default()).unwrap().layer(Plain::new());
        let mut service = (deadline, timeout).layer(marks.layer(Plain::new()).layer(Mock::new()));
        for _ in 0..10 {
            let patience = if is_ours { secs(1000) } else { ms(5) };
            let hang = service.clone().oneshot(Ask::Hang);
            context::within(patience, hang).await.unwrap_err();
            drop(started(service.call(Ask::SucceedAfter(secs(1)))));
            for _ in 0..10 {
                service.call(Ask::Succeed).await.unwrap();
            }
        }
        assert_eq!(listed(&marks), if is_ours { &["Hang"][..] } else { &[] });
    }
}

#[tokio::test(start_paused = true)]
async fn marks_are_bounded_expire_and_can_be_cleared() {
    let resource = Registry::new().resource("db");
    let marks = Marks::for_items(&resource, settings().max_keys(3)).unwrap();
    for key in 1..=5 {
        marks.mark_for(key, "by hand", secs(key));
    }
    assert_eq!(listed(&marks), ["3", "4", "5"]);
    assert!(marks.clear(4) && !marks.clear(4));
    sleep(secs(3)).await;
    assert_eq!(resource.snapshot().gauge("mark", "marks"), Some(1.0));
    assert!(marks.is_marked(5) && !marks.is_marked(3));
    // Failing keys do not push marks out.
    for key in 10..1000 {
        marks.run(key, spoilt(BAD)).await.unwrap_err();
    }
    marks.mark_for("é".repeat(1000), "long", Duration::MAX);
    assert_eq!(listed(&marks), ["5".into(), "é".repeat(128)]);
    marks.clear_all();
    assert!(marks.list().is_empty());
    assert_eq!(settings().failures(1).validate().unwrap_err().field(), "failures");
}

#[tokio::test(start_paused = true)]
async fn items_are_marked_by_hand_and_tried_again_when_the_mark_ends() {
    let marks = Marks::for_items("queue", settings()).unwrap();
    for item in (0..30).cycle().take(300) {
        let _ = marks.run(item, spoilt(item)).await;
    }
    assert_eq!(rejection(marks.run(BAD, spoilt(1)).await).kind(), RejectionKind::Marked);
    sleep(secs(300)).await;
    assert_eq!(marks.run(BAD, spoilt(1)).await.unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_ours_around_an_item_counts_against_it_and_a_hang_up_does_not() {
    let resource = Registry::new().resource("queue");
    let marks = Marks::for_items(&resource, settings()).unwrap();
    let hanging = || started(marks.run(BAD, std::future::pending::<Result<(), BoxError>>()));
    let failures = || resource.snapshot().count("mark", Event::Failure);
    drop(hanging());
    assert_eq!(failures(), 0);
    let (item, expiry) = (hanging(), context::Expiry::own(Tick::now(), secs(1)));
    context::cut(expiry, || drop(item));
    assert_eq!(failures(), 1);
}

#[tokio::test(start_paused = true)]
async fn marked_keys_are_diverted_unless_it_only_observes() {
    for observe_only in [false, true] {
        let resource = Registry::new().resource("db");
        let marks = numbers(&resource, settings().observe_only(observe_only));
        let aside = service_fn(async |_| Ok::<_, BoxError>(99));
        let mut service = marks.divert(Plain::new(), aside).layer(service_fn(spoilt));
        marks.mark(1, "by hand");
        assert_eq!(service.call(1).await.unwrap(), if observe_only { 1 } else { 99 });
        assert_eq!(service.call(2).await.unwrap(), 2);
        let event = if observe_only { Event::WouldReject } else { Event::Diverted };
        assert_eq!(resource.snapshot().count("mark", event), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn http_answers_a_marked_key_with_422() {
    let marks = Marks::for_items("api", settings().key(KeyBy::Query("id".into()))).unwrap();
    let layer = marks.with_keys(HttpKeys::new(ClientIp::default())).layer(Http::new());
    fits_hosts(layer.clone()).await;
    let mut server = ServiceBuilder::new().layer(RespondLayer::new()).layer(layer).service_fn(
        async |request: http::Request<()>| {
            let status = if request.uri().query() == Some("id=0") { 500 } else { 200 };
            http::Response::builder().status(status).body(String::from("text"))
        },
    );
    let mut get = |id| server.call(http::Request::get(format!("/?id={id}")).body(()).unwrap());
    for id in (0..30).cycle().take(300) {
        get(id).await.unwrap();
    }
    let response = get(0).await.unwrap();
    assert_eq!((response.status().as_u16(), response.headers().get("retry-after")), (422, None));
}

#[tokio::test(start_paused = true)]
async fn keeps_the_contract() {
    let marks = |resource: &Resource| Marks::new(resource, settings(), |_: &Ask| Some(1)).unwrap();
    Contract::of(|it| marks(it).layer(Plain::new())).exhausted_by(5, Ask::Fail).check().await;
    Contract::of(|it| marks(it).divert(Plain::new(), Mock::new())).check().await;
}

#[tokio::test(start_paused = true)]
async fn an_update_changes_later_calls_and_keeps_the_marks() {
    let marks = numbers("db", settings());
    let mut service = marks.layer(Plain::new()).layer(service_fn(spoilt));
    marks.mark(1, "by hand");
    marks.update(settings().mark_for(secs(9)).observe_only(true)).unwrap();
    marks.mark(2, "by hand");
    assert!(service.call(1).await.is_ok());
    assert_eq!(Vec::from_iter(marks.list().iter().map(|it| it.left)), [secs(9), secs(300)]);

    let strict = settings().max_keys(1).failures(2).window(ms(100));
    marks.update(strict.clone()).unwrap();
    assert_eq!(marks.update(settings().failures(1)).unwrap_err().field(), "failures");
    assert_eq!((listed(&marks), marks.settings()), (vec!["1".into()], strict));
    assert_eq!(rejected_as(&service.call(1).await), Some(RejectionKind::Marked));
    for expected in [None, None, Some(RejectionKind::BreakerOpen)] {
        assert_eq!(rejected_as(&service.call(BAD).await), expected);
    }
    sleep(ms(100)).await;
    assert_eq!(rejected_as(&service.call(BAD).await), None);
}

#[tokio::test(start_paused = true)]
async fn another_key_starts_afresh() {
    let marks = Marks::new("db", settings(), HttpKeys::default()).unwrap();
    let inner = service_fn(|_| async { Ok::<_, BoxError>(()) });
    let mut service = marks.layer(Plain::new()).layer(inner);
    let request = || http::Request::get("/?item=7").body(()).unwrap();
    marks.mark(7, "by hand");
    assert!(service.call(request()).await.is_ok());
    marks.update(settings().key(KeyBy::Query("item".into()))).unwrap();
    assert!(service.call(request()).await.is_ok() && marks.list().is_empty());
    marks.mark(7, "by hand");
    assert_eq!(rejected_as(&service.call(request()).await), Some(RejectionKind::Marked));
}

#[tokio::test(start_paused = true)]
async fn failures_under_a_former_key_count_against_nothing() {
    let marks = numbers("db", settings().failures(2));
    let mut service = marks.layer(Plain::new()).layer(service_fn(spoilt));
    let in_progress = [service.call(BAD), service.call(BAD)];
    assert_eq!(rejected_as(&service.call(BAD).await), None);
    marks.update(settings().failures(2).key(KeyBy::Query("item".into()))).unwrap();
    for call in in_progress {
        assert!(call.await.is_err());
    }
    for expected in [None, None, Some(RejectionKind::BreakerOpen)] {
        assert_eq!(rejected_as(&service.call(BAD).await), expected);
    }
}
