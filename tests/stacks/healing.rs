//! Probes, marks, checks and faults, as the rules set them.

use seawall::http::probes;
use seawall::{Priority, Status, context};

use crate::support::*;

#[tokio::test]
async fn an_http_probe_closes_the_breaker_and_no_request_is_its_trial() {
    let (upstream, log) = (wall(""), Log::default());
    let (database, seen) = (upstream.client("db").critical(), log.clone());
    let items = async move |headers: HeaderMap| match seen.add(&headers) {
        ..=10 => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::OK,
    };
    let url = host(Router::new().route("/", get(items)).merge(upstream.health().router())).await;

    let rules = "[client.it]\nbreaker.open_for = '1ms'\nprobe = { interval = '5ms', ramp = '0s' }";
    let client = wall(rules).client("it");
    let transport =
        hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new())
            .build_http::<Body>();
    let (mut service, ready) = (client.layer(transport.clone()), format!("{url}/readyz"));
    let _probing = client.probe(move || probes::http(transport.clone(), ready.parse().unwrap()));
    until(|| count(&client, "probe", Event::Success) > 0).await;
    database.resource().set_override(Status::down("test"), None);
    for _ in 0..10 {
        service.call(get_path(&url)).await.unwrap();
    }
    until(|| count(&client, "probe", Event::Failure) >= 3).await;
    assert_eq!(rejected_as(&service.call(get_path(&url)).await), Some(RejectionKind::BreakerOpen));

    database.resource().clear_override();
    until(|| client.resource().status().health == Health::Healthy).await;
    assert_eq!(
        (log.calls(), service.call(get_path(&url)).await.unwrap().status()),
        (10, StatusCode::OK)
    );
}

#[tokio::test]
async fn a_grpc_check_passes_only_while_the_service_is_serving() {
    let (upstream, (listener, url)) = (wall(""), listen().await);
    let server =
        tonic::transport::Server::builder().add_service(upstream.grpc_health().into_service());
    tokio::spawn(server.serve_with_incoming(tonic::transport::server::TcpIncoming::from(listener)));
    let channel = tonic::transport::Channel::from_shared(url).unwrap().connect_lazy();

    probes::grpc(channel.clone(), "").await.unwrap();
    probes::grpc(channel.clone(), "no.Such").await.unwrap_err();
    upstream.client("db").critical().breaker().unwrap().force_open();
    assert_eq!(probes::grpc(channel, "").await.unwrap_err().to_string(), "NOT_SERVING");
}

#[tokio::test(start_paused = true)]
async fn faults_in_the_rules_strike_only_if_the_program_allows_them() {
    let rules = r#"server.shop.chaos = { paths = "/a", error = true }
        [client.it]
        retry = false
        timeout.attempt = "1s"
        chaos = [{ paths = "/slow", latency = "5s" }, { paths = "/cut", abort = true }]"#;
    for is_allowed in [false, true] {
        let wall = if is_allowed { wall(rules).allow_faults() } else { wall(rules) };
        let app = Router::new().route("/a", get("a")).layer(wall.server("shop"));
        assert_eq!(app.oneshot(get_path("/a")).await.unwrap().status() == 503, is_allowed);

        let mut service =
            wall.client("it").layer(backend(|_, _| async { reply(200, &[], "body".into()) }).0);
        let slow = service.call(get_path("/slow")).await;
        assert_eq!(rejected_as(&slow), is_allowed.then_some(RejectionKind::Timeout));
        assert_eq!(read(service.call(get_path("/cut")).await.unwrap()).await.is_err(), is_allowed);
        assert_eq!(
            count(&wall.client("it"), "breaker", Event::Failure),
            if is_allowed { 2 } else { 0 }
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_path_that_keeps_failing_is_marked_in_a_client_and_a_server_and_opens_no_breaker() {
    let wall = wall("client.it.mark.key = 'path'\nserver.shop.mark.key = 'path'");
    let answer =
        |path: &str| if path == "/7" { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
    let (inner, _) = backend(move |_, request| {
        std::future::ready(status(answer(request.uri().path()).as_u16()))
    });
    let mut service = wall.client("it").layer(inner);
    let app = Router::new()
        .fallback(async move |uri: http::Uri| answer(uri.path()))
        .layer(wall.server("shop"));
    for item in (0..10).cycle().take(300) {
        let _ = service.call(get_path(&format!("/{item}"))).await;
        app.clone().oneshot(get_path(&format!("/{item}"))).await.unwrap();
        sleep(ms(10)).await;
    }
    for marks in [wall.client("it").marks(), wall.server("shop").marks()] {
        assert_eq!(marks.unwrap().list().iter().map(|it| &*it.key).collect::<Vec<_>>(), ["/7"]);
    }
    assert_eq!(rejected_as(&service.call(get_path("/7")).await), Some(RejectionKind::Marked));
    assert_eq!(count(&wall.client("it"), "breaker", Event::Opened), 0);
    wall.client("it").run(async { Ok::<_, BoxError>(()) }).await.unwrap();
}

#[tokio::test]
async fn a_check_from_the_rules_also_stops_a_body_of_undeclared_length() {
    let wall = wall("check.api = { max_body = '4B', content_types = 'text/plain' }");
    let app = Router::new().route("/", any(async |text: String| text));
    let url = host(app.layer(wall.check("api")).layer(wall.server("api"))).await;
    let stream = || reqwest::Body::wrap(ScriptedBody::new([Data("abc"), Data("def")]));
    for (kind, body, expected) in [
        ("text/plain", "abc".into(), 200),
        ("text/html", "abc".into(), 415),
        ("text/plain", "abcdef".into(), 413),
        ("text/plain", stream(), 413),
    ] {
        let response =
            http().post(&url).header("content-type", kind).body::<reqwest::Body>(body).send().await;
        assert_eq!(response.unwrap().status(), expected);
    }
}

#[tokio::test]
async fn each_table_reaches_its_handle_and_a_bad_value_names_its_field() {
    let wall = wall(
        "pool.a.threads = 1\nisolate.a.threads = 1\nreset.a = {}\noutlier.a = {}\nmark.a = {}",
    );
    assert_eq!(wall.unused_rules().len(), 5);
    let thread =
        async || wall.pool("a").run(|_| Ok::<_, BoxError>(std::thread::current().id())).await;
    let (first, second) = tokio::try_join!(thread(), thread()).unwrap();
    assert_eq!(first, second);
    let _handles = (wall.isolate("a"), wall.reset("a"), wall.outliers("a"), wall.marks("a"));
    assert!(wall.unused_rules().is_empty());

    for (rule, named) in [
        ("pool.a.threads = 0", "pool.a.threads"),
        ("server.a.mark = true", "server.a.mark.key"),
        ("mark.a.failures = 1", "mark.a.failures"),
        ("client.a.probe.successes = 0", "client.a.probe.successes"),
        ("client.a.chaos = { share = '5%' }", "client.a.chaos[0].error"),
        ("check.a = { paths = 'a', max_body = '1B' }", "check.a[0].paths"),
    ] {
        let error = Seawall::from_toml(rule).unwrap_err().to_string();
        assert!(error.contains(named), "{rule}: {error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_and_a_priority_hold_together_in_either_order() {
    let look = || async { (context::time_left(), context::priority()) };
    let expected = (Some(secs(1)), Priority::Critical);
    assert_eq!(
        context::within(secs(1), context::with_priority(Priority::Critical, look())).await,
        expected
    );
    assert_eq!(
        context::with_priority(Priority::Critical, context::within(secs(1), look())).await,
        expected
    );
}

#[tokio::test(start_paused = true)]
async fn no_mark_comes_of_a_callers_deadline_or_a_probe() {
    let wall = wall("client.it.mark.key = 'path'\nserver.shop.mark.key = 'path'");
    let (inner, _) = backend(|_, request| async move {
        sleep(ms(1)).await;
        status(if request.headers().contains_key("x-request-timeout-ms") { 504 } else { 200 })
    });
    let (mut service, app) = (
        wall.client("it").layer(inner),
        wall.health().router().route("/", get("")).layer(wall.server("shop")),
    );
    wall.client("db").critical().breaker().unwrap().force_open();
    for _ in 0..100 {
        let _ = context::within(ms(5), async { service.call(get_path("/hasty")).await }).await;
        for _ in 0..10 {
            service.call(plain_get()).await.unwrap();
            app.clone().oneshot(plain_get()).await.unwrap();
        }
        assert_eq!(app.clone().oneshot(get_path("/readyz")).await.unwrap().status(), 503);
    }
    service.call(get_path("/hasty")).await.unwrap();
    assert!(wall.client("it").marks().unwrap().list().is_empty());
}
