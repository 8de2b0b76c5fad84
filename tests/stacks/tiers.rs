//! What a default stack does for whole services, and chains of them, on paused time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::task::JoinSet;
use tower::Layer;

use crate::support::*;

fn boxed<S, B>(service: S) -> Inner
where
    S: Service<Request<Body>, Response = Response<B>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
    B: http_body::Body<Data = bytes::Bytes, Error: Into<BoxError>> + Send + 'static,
{
    Inner::new(
        service.map_response(|response: Response<B>| response.map(Body::new)).map_err(Into::into),
    )
}

/// Runs each request in a task of its own, so that only headers and hanging up reach the server.
fn over_the_wire(server: Inner) -> Inner {
    backend(move |_, request| {
        let mut connection = JoinSet::new();
        connection.spawn(server.clone().oneshot(request));
        async move { connection.join_next().await.unwrap().unwrap() }
    })
    .0
}

/// A service that guards on `next`, calls it, and passes its answer on.
fn tier(wall: &Seawall, next: Inner) -> Inner {
    let client = boxed(wall.client("next").layer(over_the_wire(next)));
    let (handler, _) = backend(move |_, request| {
        let is_grpc = seawall::http::grpc::is_grpc(request.headers());
        client.clone().oneshot(if is_grpc { grpc_request() } else { plain_get() })
    });
    boxed(wall.server("tier").layer(wall.guard(["next"]).layer(handler)))
}

/// Sends requests `gap` apart, and returns their statuses. An error is status 0.
async fn drive(service: &Inner, count: u32, gap: Duration) -> Vec<u16> {
    let mut calls = Vec::new();
    for _ in 0..count {
        let call = service.clone().oneshot(plain_get());
        calls.push(tokio::spawn(async { call.await.map_or(0, |it| it.status().as_u16()) }));
        sleep(gap).await;
    }
    futures_util::future::try_join_all(calls).await.unwrap()
}

/// A dependency that answers in 5 ms, and does `fault` in its place while the switch is on.
fn switchable<F>(fault: fn() -> F) -> (Inner, Log, Arc<AtomicBool>)
where
    F: Future<Output = Reply> + Send + 'static,
{
    let broken = Arc::new(AtomicBool::new(false));
    let switch = broken.clone();
    let (inner, log) = backend(move |_, _| {
        let broken = switch.load(Relaxed);
        async move {
            sleep(ms(5)).await;
            if broken { fault().await } else { status(200) }
        }
    });
    (inner, log, broken)
}

#[tokio::test(start_paused = true)]
async fn few_calls_reach_a_dependency_that_dies_after_a_healthy_minute() {
    let (inner, log, dead) = switchable(|| async { status(503) });
    let service = boxed(Seawall::new().client("it").layer(inner));
    drive(&service, 60_000, ms(1)).await;
    dead.store(true, Relaxed);
    drive(&service, 900, ms(1)).await;
    let reached = log.calls() - 60_000;
    println!("calls that reached the dead dependency: {reached}");
    assert!((10..=20).contains(&reached));
}

#[tokio::test(start_paused = true)]
async fn three_retrying_tiers_add_almost_no_load_on_a_dead_backend() {
    for healthy in [0, 2000] {
        let (inner, log, dead) = switchable(|| async { status(503) });
        let entry = (0..3).fold(inner, |next, _| tier(&wall("client.next.breaker = false"), next));
        drive(&entry, healthy, ms(1)).await;
        dead.store(true, Relaxed);
        drive(&entry, 10_000, ms(1)).await;
        let load = (log.calls() - healthy as usize) as f64 / 10_000.0;
        println!("load on the dead backend, after {healthy} healthy calls: {load}x");
        assert!(load > 1.0 && load <= 1.03);
    }
}

#[tokio::test(start_paused = true)]
async fn one_retry_hides_a_dependency_that_fails_5_percent_at_random() {
    fastrand::seed(3);
    let (service, _, client) =
        client("", |_, _| async { status(if fastrand::f64() < 0.05 { 503 } else { 200 }) });
    let errors =
        drive(&boxed(service), 50_000, ms(1)).await.iter().filter(|&&it| it != 200).count();
    println!("callers' errors: {}%", errors as f64 / 500.0);
    assert!(errors < 200 && count(&client, "breaker", Event::Opened) == 0);
}

#[tokio::test(start_paused = true)]
async fn a_guard_recovers_by_itself_once_the_dependency_does() {
    let (inner, log, dead) = switchable(|| async { status(500) });
    let service = tier(&Seawall::new(), inner);
    dead.store(true, Relaxed);
    let during = drive(&service, 1000, ms(10)).await;
    assert_eq!(during.iter().filter(|&&it| it == 500).count(), log.calls());
    assert_eq!(log.calls(), 13, "ten to open it, and a trial after 1, 3 and 7 s");
    dead.store(false, Relaxed);
    assert_eq!(drive(&service, 700, ms(10)).await[650..], [200; 50]);
}

#[tokio::test(start_paused = true)]
async fn a_hang_two_tiers_down_opens_the_middle_breaker_whoever_gives_up_first() {
    let rules = ["", "timeout.total = '2s'", "timeout.attempt = '1500ms'"];
    // The retries' jitter decides whether B's shedder backs off before its guard fires.
    for (seed, rules_of_a) in (0..12).flat_map(|seed| rules.map(|rules| (seed, rules))) {
        fastrand::seed(seed);
        let (c, _, hung) = switchable(hang);
        let wall_of_b = Seawall::new();
        let a = tier(
            &wall(&format!("[client.next]\nbreaker = false\n{rules_of_a}")),
            tier(&wall_of_b, c),
        );
        drive(&a, 100, ms(10)).await;
        hung.store(true, Relaxed);
        drive(&a, 1100, ms(10)).await;
        let seen = wall_of_b.client("next").resource().snapshot();
        assert!(seen.count("breaker", Event::Opened) > 0, "{rules_of_a}");
        assert!(seen.count("guard", Event::Rejected) > 0, "{rules_of_a}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_impatient_caller_opens_no_breaker_anywhere_down_the_chain() {
    let walls = [(); 6].map(|()| Seawall::new());
    let (slow, _) = backend(|_, _| async {
        sleep(ms(300)).await;
        status(200)
    });
    let entry = walls
        .iter()
        .fold(boxed(Seawall::new().server("last").layer(slow)), |next, wall| tier(wall, next));
    for millis in (1..45).cycle().take(200) {
        let hurried =
            request("GET", &[("x-request-timeout-ms", &format!("{millis}"))], Body::empty());
        assert_eq!(entry.clone().oneshot(hurried).await.unwrap().status(), 504);
        let hurried =
            request("POST", &[GRPC, ("grpc-timeout", &format!("{}m", millis * 5))], Body::empty());
        assert_eq!(entry.clone().oneshot(hurried).await.unwrap().headers()["grpc-status"], "4");
    }
    assert_eq!(walls.map(|wall| count(&wall.client("next"), "breaker", Event::Failure)), [0; 6]);
}

#[tokio::test(start_paused = true)]
async fn a_download_or_stream_between_two_services_outlives_every_default() {
    for (kind, gap) in [(("content-type", "application/zip"), 50), (EVENTS, 900), (GRPC, 900)] {
        let (source, _) = backend(move |_, _| async move {
            let frames = [Wait(secs(gap)), Data("x")].repeat(40);
            reply(200, &[kind], body(frames.into_iter().chain([Trailer("grpc-status", "0")])))
        });
        let entry = tier(&Seawall::new(), boxed(Seawall::new().server("source").layer(source)));
        assert_eq!(read(entry.oneshot(plain_get()).await.unwrap()).await.unwrap().len(), 40);
    }
}
