//! Pages, switches and the other ways to step down, as the rules set them.

use seawall::switch::{Level, Mode};
use seawall::{Plain, Pressure};
use tower::Layer;

use crate::support::*;

/// The status, `x-degraded` and body of the answer.
async fn ask(app: &Router, method: &str, path: &str) -> String {
    let response = app.clone().oneshot(request_to(method, path)).await.unwrap();
    let mark =
        response.headers().get("x-degraded").map_or("-", |it| it.to_str().unwrap()).to_owned();
    assert!(mark == "-" || response.headers()["cache-control"] == "no-store");
    let status = response.status().as_u16();
    format!("{status} {mark} {}", String::from_utf8_lossy(&read(response).await.unwrap()))
}

#[tokio::test(start_paused = true)]
async fn a_server_chooses_its_page_by_reason_and_path() {
    let wall = wall(
        r#"[server.shop]
        timeout.total = "1s"
        switch = { sale = "/buy" }
        rate_limit = { rate = "1/h", paths = "/limited" }
        fallback = [
            { on = "switched_off", paths = "/buy", status = 410, body = "sold out" },
            { on = ["shed", "rate_limited", "breaker_open"], body = "please queue" },
            { on = ["failure", "timeout"], status = 200, body = "sorry" },
        ]"#,
    );
    let app = Router::new()
        .route("/buy", any("bought"))
        .route("/limited", get("fine"))
        .route("/broken", any(StatusCode::INTERNAL_SERVER_ERROR))
        .route("/slow", get(async || sleep(secs(9)).await))
        .route("/guarded", get("fine").route_layer(wall.guard(["stock"])))
        .merge(wall.health().router())
        .layer(wall.server("shop"));
    wall.client("stock").critical().breaker().unwrap().force_open();

    assert_eq!(ask(&app, "POST", "/buy").await, "200 - bought");
    wall.switch("sale").set(Mode::Off, Some(secs(60)));
    for (method, path, expected) in [
        ("POST", "/buy", "410 fallback sold out"),
        ("GET", "/limited", "200 - fine"),
        ("GET", "/limited", "429 fallback please queue"),
        ("GET", "/guarded", "503 fallback please queue"),
        ("GET", "/broken", "200 fallback sorry"),
        ("GET", "/slow", "200 fallback sorry"),
        ("POST", "/broken", "500 - "),
        ("GET", "/missing", "404 - "),
    ] {
        assert_eq!(ask(&app, method, path).await, expected);
    }
    assert!(ask(&app, "GET", "/readyz").await.starts_with("503 - {"));
    let limited = app.clone().oneshot(get_path("/limited")).await.unwrap();
    assert_eq!(limited.headers()["retry-after"], "3599");
    let grpc = Request::post("/buy").header(GRPC.0, GRPC.1).body(Body::empty()).unwrap();
    assert_eq!(app.clone().oneshot(grpc).await.unwrap().headers()["grpc-status"], "14");
    sleep(secs(60)).await;
    assert_eq!(ask(&app, "POST", "/buy").await, "200 - bought");
}

#[tokio::test(start_paused = true)]
async fn a_page_made_from_a_degraded_part_is_marked_and_its_neighbours_are_not() {
    let wall = wall("switch.tips = { pressure = 'high' }\ncache.pages.ttl = '1h'");
    let (tips, ads) = (wall.switch("tips"), wall.client("ads"));
    let home = async move || {
        let tips = tips.run(async { "tips" }).await.unwrap_or("");
        sleep(ms(5)).await;
        ([("cache-control", "max-age=60")], format!("home {tips}"))
    };
    let offers = async move || {
        ads.run(async { Err("down") }).fallback(|_| async { Ok("none") }).await.unwrap()
    };
    let (upstream, ..) =
        client("", |_, _| async { reply(200, &[("x-degraded", "stale")], "old".into()) });
    let relay =
        async move || read(upstream.clone().call(plain_get()).await.unwrap()).await.unwrap();
    let app = Router::new()
        .route("/", get(home).layer(wall.cache("pages")))
        .route("/offers", get(offers.clone()))
        .route(
            "/spawned",
            get(move || async {
                tokio::spawn(seawall::context::inherit(async move { offers().await }))
                    .await
                    .unwrap()
            }),
        )
        .route("/relay", get(relay))
        .route("/plain", get(async || sleep(ms(5)).await))
        .layer(wall.server("shop"));

    wall.registry().server("other").set_pressure(Pressure::High);
    let both = tokio::join!(ask(&app, "GET", "/plain"), ask(&app, "GET", "/"));
    assert_eq!(both, ("200 - ".into(), "200 partial home ".into()));
    assert_eq!(ask(&app, "GET", "/offers").await, "200 fallback none");
    assert_eq!(ask(&app, "GET", "/spawned").await, "200 fallback none");
    assert_eq!(ask(&app, "GET", "/relay").await, "200 stale old");
    wall.registry().server("other").set_pressure(Pressure::Normal);
    sleep(secs(6)).await;
    assert_eq!(ask(&app, "GET", "/").await, "200 - home tips");
}

#[tokio::test(start_paused = true)]
async fn a_chain_goes_from_the_primary_to_a_replica_the_last_good_value_and_a_page() {
    use seawall::fallback::Fallback;
    let wall = wall("");
    let source = |name: &'static str| {
        let (inner, _) = backend(move |_, _| async move { reply(200, &[], name.into()) });
        wall.client(name).layer(inner)
    };
    let reads = seawall::http::HttpReads::new("items", 100, [""; 0]);
    let page = Response::new(String::from("page"));
    let mut service = (Fallback::service("items", source("replica")).layer(seawall::Http::new()))
        .or(wall.value_cache("items").layer(seawall::Http::new(), reads))
        .or(Fallback::value("items", page).layer(seawall::Http::new()))
        .layer(source("primary"));
    let mut answer = async |path| read(service.call(get_path(path)).await.unwrap()).await.unwrap();

    assert_eq!(answer("/a").await, "primary");
    wall.client("primary").breaker().unwrap().force_open();
    assert_eq!(answer("/a").await, "replica");
    wall.client("replica").breaker().unwrap().force_open();
    assert_eq!((answer("/a").await, answer("/b").await), ("primary".into(), "page".into()));
}

#[tokio::test(start_paused = true)]
async fn a_dependency_that_is_switched_off_gets_no_call_and_its_function_then_its_page_answers() {
    let wall = wall(
        r#"switch.ads.level = "optional"
        [client.ads]
        switch = "ads"
        fallback = { paths = "/*", body = "[]", content_type = "application/json" }
        fallback_limits.timeout = "1s""#,
    );
    let (inner, log) = backend(|_, _| async { status(200) });
    let hanging =
        |_: seawall::fallback::Cause<'_>| std::future::pending::<Result<Response<String>, _>>();
    let mut service = wall.client("ads").fallback_with(hanging).layer(inner);
    wall.switches().turn_off_below(Level::Normal, Some(secs(60)));

    let (response, took) = timed(service.call(plain_get())).await;
    let response = response.unwrap();
    assert_eq!(
        (response.headers()["content-type"].to_str().unwrap(), took),
        ("application/json", secs(1))
    );
    assert_eq!(read(response).await.unwrap(), "[]");
    let write = service.call(request("POST", &[], Body::empty())).await;
    assert_eq!(rejected_as(&write), Some(RejectionKind::SwitchedOff));
    let mut constant =
        wall.client("ads").fallback(Response::new("[]")).layer(backend(|_, _| hang()).0);
    let write = constant.call(request("DELETE", &[], Body::empty())).await;
    assert_eq!(rejected_as(&write), Some(RejectionKind::SwitchedOff));
    let function = wall.client("ads").run(async { Ok::<_, BoxError>(()) }).await;
    assert_eq!((rejected_as(&function), log.calls()), (Some(RejectionKind::SwitchedOff), 0));
    sleep(secs(60)).await;
    service.call(plain_get()).await.unwrap();
    assert_eq!(log.calls(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_rules_turn_off_everything_non_core_or_one_switch_until_a_moment() {
    let wall = wall(
        r#"switch_off_below = "core"
        switch.checkout.level = "core"
        switch.past = { level = "core", mode = "off", until = 2020-01-01T00:00:00Z }
        switch.future = { level = "core", mode = "off", until = "2999-01-01T08:00:00+08:00" }
        switch.misspelt = {}"#,
    );
    let is_on = ["checkout", "past", "future", "comments"].map(|name| wall.switch(name).is_on());
    assert_eq!(is_on, [true, true, false, false]);
    let app = Router::new().route("/", get("comments").route_layer(wall.switched("comments")));
    assert!(ask(&app, "GET", "/").await.starts_with("503"));
    assert_eq!(wall.unused_rules(), ["switch.misspelt"]);
}

#[tokio::test(start_paused = true)]
async fn a_request_scoped_cache_makes_one_call_for_each_inbound_request() {
    let (users, log, _) = client("cache.scope = 'request'", |number, _| async move {
        reply(200, &[], number.to_string().into())
    });
    let handler = async move || {
        let ask = || request("GET", &[("authorization", "Bearer a")], Body::empty());
        let first = read(users.clone().call(ask()).await.unwrap()).await.unwrap();
        [first, read(users.clone().call(ask()).await.unwrap()).await.unwrap()].concat()
    };
    let app = Router::new().route("/", get(handler)).layer(wall("").server("shop"));
    assert_eq!(
        [ask(&app, "GET", "/").await, ask(&app, "GET", "/").await],
        ["200 - 11", "200 - 22"]
    );
    assert_eq!(log.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn batches_and_gray_routing_take_their_rules_and_a_name_is_one_state() {
    let wall = wall("batch.prices = { size = 2, wait = '1h' }\ngray.v2.share = '100%'");
    let bulk = async |keys: Vec<u32>| Ok::<_, BoxError>(keys.into_iter().map(|key| (key, key * 2)));
    let price = |key| wall.batch::<u32, u32>("prices").function(bulk).run(key);
    let ((one, two), took) = timed(async { tokio::join!(price(1), price(2)) }).await;
    assert_eq!((one.unwrap(), two.unwrap(), took), (2, 4, ms(0)));

    let version = |name| tower::service_fn(move |()| std::future::ready(Ok::<_, BoxError>(name)));
    let new = wall.client("v2").breaker().unwrap().layer(Plain::new()).layer(version("new"));
    let mut service = wall.gray("v2").layer(seawall::NoKeys, new).layer(version("old"));
    assert_eq!(service.call(()).await.unwrap(), "new");
    wall.client("v2").breaker().unwrap().force_open();
    assert_eq!(service.call(()).await.unwrap(), "old");
    assert!(wall.unused_rules().is_empty());
}

#[tokio::test]
async fn a_pages_file_is_found_beside_the_rules_and_a_bad_rule_names_its_field() {
    let folder = tempfile::tempdir().unwrap();
    let rules = folder.path().join("rules.toml");
    std::fs::write(&rules, "server.shop.fallback = { file = 'queue.html' }").unwrap();
    let missing = Seawall::from_file(&rules).unwrap_err().to_string();
    assert!(
        missing.contains("server.shop.fallback[0].file") && missing.contains("queue.html"),
        "{missing}"
    );

    std::fs::write(folder.path().join("queue.html"), "<p>wait</p>").unwrap();
    let app = Router::new().route("/", get(StatusCode::BAD_GATEWAY));
    let app = app.layer(Seawall::from_file(&rules).unwrap().server("shop"));
    let response = app.oneshot(plain_get()).await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/html; charset=utf-8");
    assert_eq!(read(response).await.unwrap(), "<p>wait</p>");

    for (rule, named) in [
        ("server.a.fallback = { on = 'boredom', body = '' }", "one of \"timeout\""),
        ("server.a.fallback = { status = 302, body = '' }", "server.a.fallback[0].status"),
        ("client.a.fallback = {}", "client.a.fallback[0].body"),
        ("server.a.switch.b = 'buy'", "server.a.switch.b"),
        ("switch.a = { mode = 'off', until = '2030-01-01T00:00:00' }", "with its offset"),
        ("switch.a.until = 2030-01-01T00:00:00Z", "switch.a.until"),
        ("cache.a.max_entries = 0", "cache.a.max_entries"),
        ("client.a = { cache = true, coalesce.wait = '1s' }", "client.a.coalesce"),
        ("gray.a.share = '101%'", "gray.a.share"),
        ("batch.a.size = 0", "batch.a.size"),
    ] {
        assert_refused(rule, named);
    }
}
