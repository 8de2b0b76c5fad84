//! Fallbacks on paused time.

use seawall_core::{BoxError, Plain, Reason, Rejection, RejectionKind, Verdict, report};
use seawall_fallback::{Fallback, FallbackSettings};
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

#[tokio::test(start_paused = true)]
async fn a_chain_answers_each_reason_from_its_own_link() {
    use RejectionKind::*;
    let link = |answer, reason| Fallback::value("test", answer).on([reason]).layer(Plain::new());
    let chain = (link("late", Reason::Timeout).or(link("later", Reason::BreakerOpen)))
        .or(link("slow down", Reason::RateLimited))
        .or(link("queue", Reason::Shed))
        .or(link("closed", Reason::SwitchedOff))
        .or(link("sorry", Reason::Failure));
    let mut service = chain.layer(service_fn(async |kind: Option<RejectionKind>| {
        Err::<&str, BoxError>(kind.map_or("broken".into(), |it| Rejection::new(it, "x").into()))
    }));
    for (kinds, answer) in [
        (&[Timeout, Stalled, Deadline][..], Some("late")),
        (&[BreakerOpen, DependencyDown], Some("later")),
        (&[RateLimited], Some("slow down")),
        (&[Shed, BulkheadFull, Throttled], Some("queue")),
        (&[SwitchedOff], Some("closed")),
        (&[Denied, UploadStalled], None),
    ] {
        for &kind in kinds {
            assert_eq!(service.call(Some(kind)).await.ok(), answer, "{kind:?}");
        }
    }
    assert_eq!(service.call(None).await.unwrap(), "sorry");
}

#[tokio::test(start_paused = true)]
async fn a_fallback_has_its_own_limit_and_time_and_the_next_link_takes_over() {
    let replica = Mock::new();
    let hanging = replica.clone().map_request(|_| Ask::Hang);
    let limits = FallbackSettings::default().limit(2).timeout(secs(1));
    let link = Fallback::service("test", hanging)
        .with_settings(limits)
        .unwrap()
        .layer(Plain::new().idempotent());
    let mut alone = link.layer(Mock::new());
    let mut chain = link.or(Fallback::value("test", 99).layer(Plain::new())).layer(Mock::new());

    let held = (started(alone.call(Ask::Fail)), started(chain.call(Ask::Fail)));
    let (over, took) = timed(chain.call(Ask::Fail)).await;
    assert_eq!((over.unwrap(), took, replica.calls()), (99, ms(0), 2));
    let ((failed, rescued), took) = timed(async { tokio::join!(held.0, held.1) }).await;
    assert_eq!((&*failed.unwrap_err().to_string(), rescued.unwrap()), ("asked to fail", 99));
    assert_eq!((took, replica.running()), (secs(1), 0));

    let (_, took) = timed(seawall_core::context::within(ms(30), chain.call(Ask::Fail))).await;
    assert_eq!((took, replica.calls()), (ms(30), 3));
}

#[tokio::test(start_paused = true)]
async fn responses_need_not_be_clone() {
    struct Sole(u32);
    let fallback = Fallback::function("test", |_| async { Ok::<_, BoxError>(Sole(1)) });
    let failing = service_fn(async |()| Err::<Sole, _>("down"));
    assert_eq!(fallback.layer(Plain::new()).layer(failing).call(()).await.unwrap().0, 1);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_one_backup_may_have_made_goes_to_no_other() {
    let refusing =
        service_fn(async |_: Ask| Err::<u32, _>(Rejection::new(RejectionKind::BreakerOpen, "x")));
    let (first, second) = (Mock::new(), Mock::new());
    let link = |mock: &Mock| Fallback::service("test", mock.clone()).layer(Plain::new());
    let chain =
        Fallback::service("test", refusing).layer(Plain::new()).or(link(&first)).or(link(&second));
    let rejection = rejection(chain.layer(refusing).call(Ask::Fail).await);
    assert_eq!((rejection.kind(), rejection.was_sent()), (RejectionKind::BreakerOpen, true));
    assert_eq!((first.calls(), second.calls()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn an_update_changes_the_limits_and_keeps_the_stand_ins_counted() {
    let (replica, settings) = (Mock::new(), FallbackSettings::default);
    let fallback = Fallback::service("test", replica.clone().map_request(|_| Ask::Hang));
    let mut service = fallback.layer(Plain::new().idempotent()).layer(Mock::new());
    let _held = started(service.call(Ask::Fail));
    for (settings, took) in [
        (settings().limit(1), 0),
        (settings().limit(2).timeout(ms(40)), 40),
        (settings().on(vec![seawall_core::Reason::Timeout]), 0),
    ] {
        fallback.update(settings.clone()).unwrap();
        assert!(fallback.update(settings.clone().limit(0)).is_err());
        assert_eq!(
            (timed(service.call(Ask::Fail)).await.1, fallback.settings()),
            (ms(took), settings)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_strategy_that_claims_not_to_wait_is_still_held_to_its_time() {
    #[derive(Clone)]
    struct Hanging;

    impl<P> seawall_fallback::Strategy<Ask, P> for Hanging {
        type Kept = ();
        type Response = u32;
        type Error = BoxError;
        type Future = std::future::Pending<Result<u32, BoxError>>;

        const WAITS: bool = false;

        fn keep(&self, _: &mut Ask, _: &P) -> Option<()> {
            Some(())
        }

        fn start((): (), _: seawall_fallback::Cause<'_>, _: &P) -> Option<Self::Future> {
            Some(std::future::pending())
        }
    }

    let mut service = Fallback::new("test", Hanging).layer(Plain::new()).layer(Mock::new());
    let (result, took) = timed(service.call(Ask::Fail)).await;
    assert_eq!((&*result.unwrap_err().to_string(), took), ("asked to fail", secs(10)));
}
