//! The client stack's decisions, on paused time.

use seawall::breaker::BreakerState;
use seawall::{FailureKind, Verdict, context};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn only_transient_statuses_are_retried() {
    let attempts = async |rules: &str, code: u16| {
        let (service, log, _) = client(rules, move |_, _| async move { status(code) });
        assert_eq!(service.oneshot(plain_get()).await.unwrap().status(), code);
        log.calls()
    };
    for code in [408, 429, 502, 503, 504] {
        assert_eq!(attempts("", code).await, 2, "{code}");
    }
    for code in [200, 304, 400, 404, 409, 500, 501] {
        assert_eq!(attempts("", code).await, 1, "{code}");
    }
    assert_eq!(attempts("retry.server_errors = true", 500).await, 2);
    assert_eq!(attempts("retry.server_errors = true", 404).await, 1);
    assert_eq!(attempts("retry = false", 503).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_post_is_retried_only_if_never_sent_declared_or_keyed() {
    let attempts = async |rules: &str, headers: &[_], kind: std::io::ErrorKind| {
        let (service, log, _) =
            client(rules, move |_, _| async move { Err(std::io::Error::from(kind).into()) });
        service.oneshot(request("POST", headers, "order".into())).await.unwrap_err();
        log.calls()
    };
    use std::io::ErrorKind::{ConnectionRefused, ConnectionReset};
    assert_eq!(attempts("", &[], ConnectionReset).await, 1);
    assert_eq!(attempts("idempotent = '/other'", &[], ConnectionReset).await, 1);
    assert_eq!(attempts("", &[], ConnectionRefused).await, 2);
    assert_eq!(attempts("idempotent = ['/*']", &[], ConnectionReset).await, 2);
    assert_eq!(attempts("", &[("idempotency-key", "\"a1\"")], ConnectionReset).await, 2);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_in_every_form_or_ends_the_call() {
    let date = ("date", "Tue, 05 Jan 2027 10:00:00 GMT");
    for (value, wait) in [
        ("7", Some(7)),
        ("Tue, 05 Jan 2027 10:00:03 GMT", Some(3)),
        ("Tuesday, 05-Jan-27 10:00:04 GMT", Some(4)),
        ("Tue Jan  5 09:00:00 2027", Some(0)),
        ("soon", Some(0)),
        ("3600", None),
        ("99999999999999999999999", None),
    ] {
        let (service, log, _) = client("", move |_, _| async move {
            reply(503, &[date, ("retry-after", value)], Body::empty())
        });
        let (_, took) = timed(service.oneshot(plain_get())).await;
        assert_eq!(
            (log.calls(), took.as_secs()),
            (1 + usize::from(wait.is_some()), wait.unwrap_or(0)),
            "{value}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_response_that_is_given_up_holds_no_permit_during_the_wait() {
    let (mut service, log, client) =
        client("", |_, _| async { reply(429, &[("retry-after", "5")], body([Hang])) });
    let waiting = started(service.call(plain_get()));
    assert_eq!((log.calls(), in_flight(client.resource())), (1, 0.0));
    let _last = waiting.await.unwrap();
    assert_eq!(log.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_fallback_runs_once_after_retries_and_never_for_a_404() {
    let client =
        wall("client.it.retry.attempts = 3").client("it").fallback(Response::new("default"));
    let (inner, log) = backend(|call, _| async move { status(if call == 1 { 404 } else { 503 }) });
    let mut service = client.layer(inner);
    let tally = || {
        (
            log.calls(),
            count(&client, "breaker", Event::Failure),
            count(&client, "fallback", Event::FellBack),
        )
    };

    assert_eq!(service.call(plain_get()).await.unwrap().status(), 404);
    assert_eq!(tally(), (1, 0, 0));
    let response = service.call(plain_get()).await.unwrap();
    assert_eq!(response.headers()["cache-control"], "no-store");
    assert_eq!(read(response).await.unwrap(), "default");
    assert_eq!(tally(), (4, 3, 1));

    client.breaker().unwrap().force_open();
    let (_, took) = timed(service.call(plain_get())).await;
    assert_eq!((tally(), took), ((4, 3, 2), ms(0)));
}

#[tokio::test(start_paused = true)]
async fn a_rejection_after_an_earlier_attempt_says_that_the_request_was_sent() {
    let (mut service, _, _) =
        client("breaker.consecutive_failures = 1", |_, _| async { status(503) });
    assert!(rejection(service.call(plain_get()).await).was_sent());
    assert!(!rejection(service.call(plain_get()).await).was_sent());
}

#[tokio::test(start_paused = true)]
async fn defaults_allow_ten_seconds_an_attempt_and_thirty_in_all_and_stamp_nothing() {
    let (service, log, _) = client("", |_, _| hang());
    let (result, took) = timed(service.oneshot(plain_get())).await;
    assert_eq!((rejection(result).kind(), took.as_secs()), (RejectionKind::Timeout, 20));
    assert_eq!(log.values("x-request-timeout-ms"), ["", ""]);

    let (service, _, _) = client("retry = { attempts = 9, within = false }", |_, _| hang());
    let (result, took) = timed(service.oneshot(plain_get())).await;
    assert_eq!((rejection(result).kind(), took), (RejectionKind::Deadline, secs(30)));

    let (service, _, _) = client("timeout.attempt = '2min'", |_, _| async {
        sleep(secs(100)).await;
        status(200)
    });
    service.oneshot(plain_get()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn each_attempt_is_stamped_with_what_is_left_of_the_whole_call() {
    let rules =
        "timeout = { attempt = '200ms', total = '500ms' }\nretry.jitter = 'none'\nidempotent = '*'";
    let (mut service, log, _) = client(rules, |_, _| hang());
    service.call(plain_get()).await.unwrap_err();
    context::within(ms(80), service.clone().oneshot(grpc_request())).await.unwrap_err();
    assert_eq!(log.values("x-request-timeout-ms"), ["500", "250", ""]);
    assert_eq!(log.values("grpc-timeout"), ["", "", "80000u"]);
}

#[tokio::test(start_paused = true)]
async fn our_own_timeouts_open_the_breaker_and_a_callers_short_deadline_does_not() {
    let state_after = async |rules: &str, headers: &[_]| {
        let (mut service, _, client) = client(rules, |_, _| hang());
        for _ in 0..10 {
            service.call(request("POST", headers, Body::empty())).await.unwrap_err();
        }
        client.breaker().unwrap().state()
    };
    assert_eq!(state_after("timeout.attempt = '50ms'", &[]).await, BreakerState::Open);
    assert_eq!(state_after("timeout.total = '50ms'", &[]).await, BreakerState::Open);
    let hurried = [("x-request-timeout-ms", "40")];
    assert_eq!(state_after("timeout.total = '50ms'", &hurried).await, BreakerState::Closed);
}

#[tokio::test(start_paused = true)]
async fn time_in_our_own_queue_is_neither_a_failure_nor_latency() {
    let rules = "timeout.total = '3s'\nbulkhead = { limit = 1, queue = 99, wait = '1min' }\n\
                 breaker = { consecutive_failures = 1, slow_call = '200ms' }";
    let (mut service, _, client) = client(rules, |_, _| async {
        sleep(ms(70)).await;
        status(200)
    });
    let calls: Vec<_> = (0..60).map(|_| tokio::spawn(service.call(plain_get()))).collect();
    let results: Vec<_> = futures_util::future::try_join_all(calls).await.unwrap();
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 42);
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Closed);
    assert!(!rejection(results.into_iter().next_back().unwrap()).was_sent());
}

#[tokio::test(start_paused = true)]
async fn the_user_can_say_what_a_failure_is() {
    let soft = |answer: seawall::http::Answer<'_>| {
        answer
            .headers
            .contains_key("x-error")
            .then(|| Verdict::failure(FailureKind::Server).transient())
    };
    let client = Seawall::new().client("it").classify(soft);
    let (inner, log) = backend(|_, _| async { reply(200, &[("x-error", "1")], "sorry".into()) });
    client.layer(inner).oneshot(plain_get()).await.unwrap();
    assert_eq!((log.calls(), count(&client, "breaker", Event::Failure)), (2, 2));
}

#[tokio::test(start_paused = true)]
async fn a_breaker_for_each_host_spares_the_other_hosts() {
    let (mut service, _, _) =
        client("breaker.key = 'host'\nretry = false", |_, request| async move {
            status(if request.uri().host() == Some("good.test") { 200 } else { 500 })
        });
    for _ in 0..10 {
        service.call(get_path("http://bad.test/")).await.unwrap();
    }
    assert_eq!(
        rejection(service.call(get_path("http://BAD.test/x")).await).kind(),
        RejectionKind::BreakerOpen
    );
    service.call(get_path("http://good.test/")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_retry_has_the_same_headers_in_order_and_as_sensitive() {
    let mut random = fastrand::Rng::with_seed(3);
    let listed = |headers: &HeaderMap| -> Vec<_> {
        headers.iter().map(|(name, it)| (name.clone(), it.clone(), it.is_sensitive())).collect()
    };
    for _ in 0..200 {
        let mut request = plain_get();
        for _ in 0..random.usize(..20) {
            let name = http::HeaderName::from_bytes(&[random.u8(..), random.u8(b'a'..b'c')]);
            let bytes = (0..random.usize(..300)).map(|_| random.u8(32..)).filter(|&it| it != 127);
            let mut value = http::HeaderValue::try_from(Vec::from_iter(bytes)).unwrap();
            value.set_sensitive(random.bool());
            request.headers_mut().append(name.unwrap_or(http::header::COOKIE), value);
        }
        let sent = listed(request.headers());
        let (mut service, ..) = client("", move |number, request| {
            assert_eq!(listed(request.headers()), sent);
            async move { status(if number == 1 { 503 } else { 200 }) }
        });
        assert_eq!(service.call(request).await.unwrap().status(), 200);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_does_not_go_to_the_instance_that_failed_to_become_ready() {
    /// The first instance to be asked is broken for good.
    struct Transport(Option<bool>, Log);

    impl Clone for Transport {
        fn clone(&self) -> Transport {
            Transport(None, self.1.clone())
        }
    }

    impl Service<Request<Body>> for Transport {
        type Response = Response<Body>;
        type Error = BoxError;
        type Future = std::future::Ready<Reply>;

        fn poll_ready(
            &mut self,
            _: &mut std::task::Context<'_>,
        ) -> std::task::Poll<Result<(), BoxError>> {
            let is_broken = *self.0.get_or_insert_with(|| self.1.add(&HeaderMap::new()) == 1);
            std::task::Poll::Ready(if is_broken { Err("broken".into()) } else { Ok(()) })
        }

        fn call(&mut self, _: Request<Body>) -> Self::Future {
            std::future::ready(status(200))
        }
    }

    let mut service = Seawall::new().client("it").layer(Transport(None, Log::default()));
    assert_eq!(service.call(plain_get()).await.unwrap().status(), 200);
}
