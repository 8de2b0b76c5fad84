//! Metrics, counters, log events and the per-call report.

use metrics_util::debugging::{DebugValue, DebuggingRecorder};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn metrics_reach_the_recorder_unaided_and_then_the_task_ends() {
    let (mut service, _, _) = client("", |_, _| async { status(500) });
    let recorder = DebuggingRecorder::new();
    let _installed_late = seawall::metrics::set_default_local_recorder(&recorder);
    for _ in 0..15 {
        let _ = service.call(plain_get()).await;
    }
    drop(service);
    sleep(secs(5)).await;

    let recorded = recorder.snapshotter().snapshot().into_vec();
    let value = |name: &str, labels: &[&str]| {
        let is_it = |key: &seawall::metrics::Key| {
            key.name() == name && key.labels().map(|it| it.value()).eq(labels.iter().copied())
        };
        &recorded.iter().find(|it| is_it(it.0.key())).unwrap().3
    };
    assert_eq!(
        value("seawall_events_total", &["client", "it", "breaker", "failure"]),
        &DebugValue::Counter(10)
    );
    assert_eq!(
        value("seawall_events_total", &["client", "it", "breaker", "rejected"]),
        &DebugValue::Counter(5)
    );
    assert_eq!(
        value("seawall_limit", &["client", "it", "bulkhead"]),
        &DebugValue::Gauge(1024.0.into())
    );
    assert_eq!(value("seawall_health", &["client", "it"]), &DebugValue::Gauge(1.0.into()));
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn state_changes_and_an_unknown_name_are_logged_once_and_rejections_never() {
    let (mut service, _, _) = client("", |_, _| async { status(500) });
    let mut guarded = tower::Layer::layer(&Seawall::new().guard(["stok"]), service.clone());
    let log = logged(async {
        for _ in 0..100 {
            let _ = (service.call(plain_get()).await, guarded.call(plain_get()).await);
        }
    });
    let log = log.await;
    assert_eq!(log.lines().count(), 2, "{log}");
    assert!(log.contains("stok") && log.contains("breaker open: 10 failures in a row"));
}

#[tokio::test(start_paused = true)]
async fn the_report_tells_what_a_fallback_hid() {
    let client =
        wall("client.it.breaker.consecutive_failures = 2").client("it").fallback(Response::new(""));
    let service = client.layer(backend(|_, _| hang()).0);

    let (_, report) = seawall::report(service.clone().oneshot(plain_get())).await;
    assert_eq!((report.attempts, report.timed_out, report.served_by_fallback), (2, true, true));
    assert_eq!(
        (report.rejected_by, report.original_error.unwrap().as_str()),
        (None, "it: no response came in time")
    );

    let (_, report) = seawall::report(service.oneshot(plain_get())).await;
    assert_eq!((report.attempts, report.timed_out), (0, false));
    assert_eq!(report.rejected_by.unwrap().kind(), RejectionKind::BreakerOpen);
}

#[tokio::test(start_paused = true)]
async fn the_log_leaves_out_the_query_of_a_url_that_an_error_quotes() {
    const ERROR: &str = "no answer from https://shop.test/a?key=hidden";
    let wall = Seawall::new();
    let service = wall.server("it").layer(backend(async |_, _| Err(ERROR.into())).0);
    let log = logged(async {
        service.oneshot(plain_get()).await.unwrap();
        wall.registry().resource("shop").signal().set(seawall::Status::down(ERROR));
    });
    let log = log.await;
    assert!(log.matches("shop.test/a?***").count() == 2 && !log.contains("hidden"), "{log}");
}

#[tokio::test(start_paused = true)]
async fn a_stack_counts_how_calls_end_and_how_long_they_take() {
    let (service, _, client) = client("retry = false\nbreaker = false", async |number, _| {
        sleep(ms(if number % 10 == 0 { 200 } else { 10 })).await;
        status(if number % 4 == 0 { 500 } else { 200 })
    });
    for _ in 0..100 {
        service.clone().oneshot(plain_get()).await.unwrap();
    }
    drop(started(service.oneshot(plain_get())));
    let counts = [Event::Success, Event::Failure, Event::Ignored];
    assert_eq!(counts.map(|event| count(&client, "traffic", event)), [75, 25, 1]);
    let latency = client.resource().latency();
    assert!((ms(10)..ms(11)).contains(&latency.percentile(0.5).unwrap()));
    assert!((ms(200)..ms(213)).contains(&latency.percentile(0.95).unwrap()));
}

#[tokio::test(start_paused = true)]
async fn a_body_that_breaks_off_counts_as_its_dependencys_failure() {
    let (service, _, client) = client("", async |_, _| reply(200, &[], body([Data("a"), Fail])));
    read(service.oneshot(plain_get()).await.unwrap()).await.unwrap_err();
    assert_eq!([Event::Success, Event::Failure].map(|it| count(&client, "traffic", it)), [0, 1]);
}
