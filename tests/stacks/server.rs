//! The server stack's answers, on paused time.

use seawall::{Rejection, Status, context};
use serde_json::{Value, json};

use crate::support::*;

fn serving<F>(
    rules: &str,
    answer: impl Fn() -> F + Clone + Send + Sync + 'static,
) -> seawall::ServerService<Inner>
where
    F: Future<Output = Reply> + Send + 'static,
{
    server(rules).layer(backend(move |_, _| answer()).0)
}

async fn problem<B: http_body::Body<Error: Into<BoxError>>>(response: Response<B>) -> Value {
    assert_eq!(response.headers()["content-type"], "application/problem+json");
    serde_json::from_slice(&read(response).await.unwrap()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn each_rejection_is_answered_in_the_callers_protocol_without_internals() {
    use RejectionKind::*;
    for (kind, http, grpc) in [
        (RateLimited, 429, "8"),
        (BulkheadFull, 503, "14"),
        (BreakerOpen, 503, "14"),
        (Timeout, 504, "4"),
        (Deadline, 504, "4"),
    ] {
        let rejection = Rejection::new(kind, "secret-db").with_retry_after(ms(1200));
        let mut service = serving("", move || {
            std::future::ready(Err(std::io::Error::other(rejection.clone()).into()))
        });

        let Ok(response) = service.call(plain_get()).await;
        assert_eq!(response.status(), http);
        assert_eq!(response.headers().get("retry-after").is_some_and(|it| it == "2"), http != 504);
        let problem = problem(response).await;
        assert!(problem["status"] == http && !problem.to_string().contains("secret"));

        let Ok(response) = service.call(grpc_request()).await;
        assert!(response.status() == 200 && http_body::Body::is_end_stream(response.body()));
        assert_eq!(response.headers()["grpc-status"], grpc);
        assert_eq!(
            response.headers().get("grpc-retry-pushback-ms").is_some_and(|it| it == "1200"),
            http != 504
        );
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_error_is_logged_and_answered_without_detail() {
    let mut service = serving("", async || Err("password=hunter2".into()));
    let log = logged(async {
        let Ok(response) = service.call(plain_get()).await;
        assert_eq!(
            problem(response).await,
            json!({"title": "Internal Server Error", "status": 500})
        );
    });
    assert!(log.await.contains("hunter2"));
    assert_eq!(service.call(grpc_request()).await.unwrap().headers()["grpc-status"], "13");
}

#[tokio::test(start_paused = true)]
async fn a_callers_deadline_can_only_shorten_ours() {
    for (header, expected) in [
        (("x-request-timeout-ms", "30"), 30),
        (("x-request-timeout-ms", "0"), 0),
        (("x-request-timeout-ms", "99999999999999999999999"), 50),
        (("x-request-timeout-ms", "-5"), 50),
        (("x-envoy-expected-rq-timeout-ms", "20"), 20),
        (("x-envoy-expected-rq-timeout-ms", "0"), 50),
        (("grpc-timeout", "10m"), 10),
        (("grpc-timeout", "99999999H"), 50),
        (("grpc-timeout", "m"), 50),
    ] {
        let call =
            serving("timeout.total = '50ms'", hang).call(request("GET", &[header], Body::empty()));
        let (Ok(response), took) = timed(call).await;
        assert_eq!((response.status().as_u16(), took), (504, ms(expected)), "{header:?}");
    }
    let mut as_503 = serving("timeout.total = '50ms'\nrespond.timeout_status = 503", hang);
    assert_eq!(as_503.call(plain_get()).await.unwrap().status(), 503);
}

#[tokio::test(start_paused = true)]
async fn a_server_has_no_timeout_of_its_own_and_survives_the_largest_deadline() {
    let mut service = serving("", async || {
        sleep(secs(86_400)).await;
        reply(200, &[], format!("{}", context::time_left().is_some()).into())
    });
    assert_eq!(read(service.call(plain_get()).await.unwrap()).await.unwrap(), "false");
    // Eleven thousand years are as good as no deadline.
    for (far, has_deadline) in [("99999999S", "true"), ("99999999H", "false")] {
        let far = request("POST", &[GRPC, ("grpc-timeout", far)], Body::empty());
        assert_eq!(read(service.call(far).await.unwrap()).await.unwrap(), has_deadline);
    }
}

#[tokio::test(start_paused = true)]
async fn a_grpc_stream_that_outlasts_its_deadline_ends_with_trailers() {
    let mut service =
        serving("timeout.total = '1s'", async || reply(200, &[GRPC], body([Data("one"), Hang])));
    let whole = service.call(grpc_request()).await.unwrap().collect().await.unwrap();
    assert_eq!(whole.trailers().unwrap()["grpc-status"], "4");
    assert_eq!(whole.to_bytes(), "one");
}

#[tokio::test(start_paused = true)]
async fn a_guard_names_the_dependency_as_text_unless_told_not_to() {
    let (wall, name) = (Seawall::new(), "sto\"ck\r\n é");
    wall.registry().resource(name).set_override(Status::down("10.0.0.7 is gone"), Some(secs(9)));
    let (inner, log) = backend(|_, _| async { status(200) });
    let ask = async |guard: seawall::GuardLayer, request: Request<Body>| {
        tower::Layer::layer(&guard, inner.clone()).oneshot(request).await.unwrap()
    };

    let response = ask(wall.guard([name]), plain_get()).await;
    assert_eq!(
        (response.status().as_u16(), response.headers()["retry-after"].to_str().unwrap()),
        (503, "9")
    );
    assert_eq!(problem(response).await["dependency"], name);
    let response = ask(wall.guard([name]), grpc_request()).await;
    assert_eq!(
        response.headers()["grpc-message"],
        "a required dependency is down: sto\"ck%0D%0A %C3%A9"
    );
    let answer =
        problem(ask(wall.guard([name]).failed_dependency().unnamed(), plain_get()).await).await;
    assert_eq!(
        (&answer["status"], &answer["dependency"], log.calls()),
        (&json!(424), &Value::Null, 0)
    );
}

/// Whether each request, from a peer and with headers, gets through a limit of one a minute.
async fn admitted(rules: &str, requests: &[(&str, &[(&str, &str)])]) -> Vec<bool> {
    let mut service =
        serving(&format!("{rules}\nrate_limit = {{ rate = '1/min', key = 'ip' }}"), async || {
            status(200)
        });
    let mut admitted = Vec::new();
    for (peer, headers) in requests {
        admitted.push(service.call(from(peer, "/", headers)).await.unwrap().status() == 200);
    }
    admitted
}

#[tokio::test(start_paused = true)]
async fn ipv6_callers_share_by_network_and_mapped_addresses_count_as_ipv4() {
    let peers = [
        "2001:db8::1",
        "2001:db8::2",
        "2001:db8:0:1::1",
        "192.0.2.1",
        "::ffff:192.0.2.1",
        "::ffff:192.0.2.2",
    ];
    assert_eq!(
        admitted("", &peers.map(|peer| (peer, &[][..]))).await,
        [true, false, true, true, false, true]
    );
}

#[tokio::test(start_paused = true)]
async fn forwarding_headers_count_only_as_far_as_trusted_proxies_wrote_them() {
    const XFF: &str = "x-forwarded-for";
    let requests: &[(_, &[_])] = &[
        ("192.0.2.1", &[(XFF, "198.51.100.1")]),
        ("192.0.2.1", &[(XFF, "198.51.100.2")]),
        ("10.0.0.1", &[(XFF, "198.51.100.1, 10.0.0.2")]),
        ("10.0.0.1", &[(XFF, "203.0.113.9"), (XFF, "198.51.100.1:5000")]),
        ("10.0.0.1", &[(XFF, "\"forged, 198.51.100.1"), ("forwarded", "for=203.0.113.7")]),
        ("10.0.0.1", &[(XFF, "198.51.100.2")]),
    ];
    assert_eq!(
        admitted("trusted_proxies = ['10.0.0.0/8']", requests).await,
        [true, false, true, false, false, true]
    );

    let requests: &[(_, &[_])] = &[
        ("10.0.0.1", &[("forwarded", "for=203.0.113.7, proto=https;For=\"[2001:db8::1]:80\"")]),
        ("2001:db8::5", &[]),
        ("10.0.0.1", &[("forwarded", "for=203.0.113.7, for=unknown")]),
        ("10.0.0.1", &[(XFF, "198.51.100.2")]),
    ];
    let rules = "trusted_proxies = '10.0.0.1'\nforwarded_header = 'Forwarded'";
    assert_eq!(admitted(rules, requests).await, [true, false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn requests_without_a_peer_share_one_quota_and_the_log_says_what_to_change() {
    let mut service = serving("rate_limit = { rate = '1/min', key = 'ip' }", async || status(200));
    let log = logged(async {
        for expected in [200, 429, 429] {
            assert_eq!(service.call(plain_get()).await.unwrap().status(), expected);
        }
    });
    assert_eq!(log.await.matches("into_make_service_with_connect_info").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_rejection_from_a_handler_follows_the_servers_rules_and_the_callers_protocol() {
    let handler =
        async || Err::<(), seawall::Error>(Rejection::new(RejectionKind::Timeout, "db").into());
    let app = Router::new()
        .fallback(handler)
        .layer(wall("server.it.respond.timeout_status = 503").server("it"));
    assert_eq!(problem(app.clone().oneshot(plain_get()).await.unwrap()).await["status"], 503);
    let response = app.oneshot(grpc_request()).await.unwrap();
    assert_eq!(
        (response.status().as_u16(), response.headers()["grpc-status"].as_bytes()),
        (200, &b"4"[..])
    );
}

#[tokio::test(start_paused = true)]
async fn a_guard_on_any_rejects_only_while_all_are_down() {
    let wall = Seawall::new();
    let replicas = ["a", "b"].map(|name| wall.registry().resource(name));
    let app = Router::new().route("/", get("ok")).layer(wall.guard_any(["a", "b"]));
    for (replica, expected) in replicas.iter().zip([200, 503]) {
        replica.set_override(seawall::Status::down("stopped"), None);
        assert_eq!(app.clone().oneshot(plain_get()).await.unwrap().status(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_degraded_answer_that_is_passed_on_is_kept_out_of_caches_with_or_without_a_deadline() {
    let stale = [("x-degraded", "stale"), ("etag", "\"1\"")];
    let (inner, _) = backend(move |_, _| async move { reply(200, &stale, Body::empty()) });
    let service = Seawall::new().server("it").layer(inner);
    for headers in [&[][..], &[("x-request-timeout-ms", "500")]] {
        let response =
            service.clone().oneshot(request("GET", headers, Body::empty())).await.unwrap();
        assert_eq!(response.headers()["cache-control"], "no-store");
        assert!(!response.headers().contains_key("etag"));
    }
}
