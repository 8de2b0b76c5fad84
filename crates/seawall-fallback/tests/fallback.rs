//! Fallbacks on paused time.

use seawall_core::{BoxError, Plain, Rejection, RejectionKind, Verdict, report};
use seawall_fallback::Fallback;
use seawall_http::Http;
use seawall_testkit::*;
use tower::{Layer, Service, ServiceExt, service_fn};

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    Contract::of(|it| Fallback::value(it, 0).layer(Plain::new())).check().await;
    Contract::of(|it| Fallback::service(it, Mock::new()).layer(Plain::new().idempotent()))
        .check()
        .await;
    fits_hosts(Fallback::value("test", http::Response::new(String::new())).layer(Http::new()))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_value_stands_in_only_for_failures_and_the_report_keeps_the_error() {
    let mut service = Fallback::value("test", 99).layer(Plain::new()).layer(Mock::new());
    assert_eq!(service.call(Ask::Succeed).await.unwrap(), 1);
    let (result, report) = report(service.oneshot(Ask::Fail)).await;
    assert_eq!((result.unwrap(), report.served_by_fallback), (99, true));
    assert_eq!(report.original_error.as_deref(), Some("asked to fail"));
}

#[tokio::test(start_paused = true)]
async fn a_function_sees_the_rejection() {
    let refusing = service_fn(async |()| Err(Rejection::new(RejectionKind::RateLimited, "quota")));
    let fallback = Fallback::function("test", |cause| {
        std::future::ready(cause.rejection().map(Rejection::kind).ok_or("no rejection"))
    });
    let answer = fallback.layer(Plain::new()).layer(refusing).call(()).await;
    assert_eq!(answer.unwrap(), RejectionKind::RateLimited);
}

#[tokio::test(start_paused = true)]
async fn the_callers_own_errors_pass_through() {
    let protocol = Plain::new().classify_errors(|_| Some(Verdict::caller_error()));
    Fallback::value("test", 0)
        .layer(protocol)
        .layer(Mock::new())
        .call(Ask::Fail)
        .await
        .unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_failing_fallback_leaves_the_original_error() {
    let fallback = Fallback::function("test", |_| async { Err::<u32, BoxError>("worse".into()) });
    let result = fallback.layer(Plain::new()).layer(Mock::new()).call(Ask::Fail).await;
    assert_eq!(result.unwrap_err().to_string(), "asked to fail");
}

#[tokio::test(start_paused = true)]
async fn a_backup_service_never_repeats_a_write_that_may_have_happened() {
    let fallback = Fallback::service("test", service_fn(async |_: Ask| Ok::<u32, BoxError>(77)));
    let refusing = service_fn(async |_| Err(Rejection::new(RejectionKind::BreakerOpen, "primary")));
    let (write, read) = (fallback.layer(Plain::new()), fallback.layer(Plain::new().idempotent()));
    write.layer(Mock::new()).call(Ask::Fail).await.unwrap_err();
    assert_eq!(write.layer(refusing).call(Ask::Fail).await.unwrap(), 77);
    assert_eq!(read.layer(Mock::new()).call(Ask::Fail).await.unwrap(), 77);
}
