//! The HTTP cache and coalescing, in clients and on routes.

use futures_util::future::join_all;

use crate::support::*;

type Headers = &'static [(&'static str, &'static str)];

async fn fetch(service: &ClientService<Inner>, headers: &[(&str, &str)]) -> String {
    let Ok(response) = service.clone().call(request("GET", headers, Body::empty())).await else {
        return "error".into();
    };
    match response.status().as_u16() {
        500.. => "error".into(),
        _ => read(response).await.map_or("broken".into(), |it| String::from_utf8_lossy(&it).into()),
    }
}

/// A client whose backend answers with the call's number, and fails if asked by `x-request-id`.
fn numbering(
    rules: &str,
    code: u16,
    headers: Headers,
) -> (ClientService<Inner>, Log, seawall::Client) {
    client(&format!("retry = false\n{rules}"), move |number, request| async move {
        sleep(ms(10)).await;
        match request.headers().contains_key("x-request-id") {
            true => status(502),
            false => reply(code, headers, number.to_string().into()),
        }
    })
}

const FAIL: (&str, &str) = ("x-request-id", "fail");
const CC: &str = "cache-control";
const DATE: (&str, &str) = ("date", "Tue, 05 Jan 2027 10:00:00 GMT");

#[tokio::test(start_paused = true)]
async fn responses_are_kept_and_go_stale_by_the_rules_for_shared_caches() {
    const TOKEN: Headers = &[("authorization", "Bearer a")];
    // Whether it is given again after 5 s, and in an outage after 70 s.
    let cases: &[(u16, Headers, Headers, bool, bool)] = &[
        (200, &[], &[], false, true),
        (200, &[], &[(CC, "max-age=60")], true, true),
        (200, &[], &[(CC, "Public"), (CC, " MAX-AGE=\"60\"")], true, true),
        (200, &[], &[(CC, "max-age=60"), ("age", "58")], false, true),
        (200, &[], &[(CC, "max-age=soon")], false, true),
        (200, &[], &[(CC, "max-age=99999999999999999999999")], true, true),
        (200, &[], &[DATE, ("expires", "Tue, 05 Jan 2027 10:01:00 GMT")], true, true),
        (200, &[], &[("expires", "0")], false, true),
        (200, &[], &[(CC, "max-age=60, stale-if-error=5")], true, false),
        (200, &[], &[(CC, "max-age=0, s-maxage=60")], true, false),
        (200, &[], &[(CC, "max-age=60, must-revalidate")], true, false),
        (200, &[], &[(CC, "max-age=60, proxy-revalidate")], true, false),
        (200, &[], &[(CC, "max-age=60, no-cache")], false, false),
        (200, &[], &[(CC, "max-age=60, no-store")], false, false),
        (200, &[], &[(CC, "private=\"a, b\", max-age=60")], false, false),
        (200, &[], &[(CC, "max-age=60"), ("set-cookie", "a=1")], false, false),
        (200, &[], &[(CC, "max-age=60"), ("vary", "*")], false, false),
        (200, &[], &[(CC, "max-age=60"), ("vary", "Accept, TraceParent")], false, false),
        (200, &[], &[(CC, "max-age=60"), EVENTS], false, false),
        (404, &[], &[], false, true),
        (302, &[], &[], false, false),
        (302, &[], &[(CC, "max-age=60")], true, true),
        (429, &[], &[(CC, "max-age=60")], false, false),
        (200, TOKEN, &[(CC, "max-age=60")], false, false),
        (200, TOKEN, &[(CC, "public, max-age=60")], true, true),
        (200, &[("cookie", "a=1")], &[(CC, "public, max-age=60")], false, false),
        (200, &[(CC, "no-cache")], &[(CC, "max-age=60")], false, true),
        (200, &[(CC, "no-store")], &[(CC, "max-age=60")], false, false),
        (200, &[(CC, "stale-if-error=1")], &[(CC, "max-age=60")], true, false),
        (200, &[("range", "bytes=0-1")], &[(CC, "max-age=60")], false, false),
    ];
    for case @ &(code, asked, answered, is_fresh, covers_outage) in cases {
        let (service, ..) = numbering("cache = true", code, answered);
        fetch(&service, asked).await;
        sleep(secs(5)).await;
        assert_eq!(fetch(&service, asked).await == "1", is_fresh, "{case:?}");
        sleep(secs(65)).await;
        let in_outage = fetch(&service, &[asked, &[FAIL]].concat()).await;
        assert_eq!(in_outage != "error", covers_outage, "{case:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_answer_says_its_age_and_no_cache_downstream_may_keep_it() {
    let answered = &[(CC, "max-age=1"), ("etag", "\"1\""), ("cdn-cache-control", "max-age=600")];
    let (mut service, _, client) = numbering("cache = true", 200, answered);
    fetch(&service, &[]).await;
    let fresh = service.call(plain_get()).await.unwrap();
    assert_eq!((&fresh.headers()["age"], fresh.headers().get("x-degraded")), (&0.into(), None));

    sleep(secs(30)).await;
    client.breaker().unwrap().force_open();
    let stale = service.call(plain_get()).await.unwrap();
    let mut headers: Vec<_> =
        stale.headers().iter().map(|(name, it)| format!("{name}: {it:?}")).collect();
    headers.sort();
    assert_eq!(headers, [r#"age: "30""#, r#"cache-control: "no-store""#, r#"x-degraded: "stale""#]);
}

#[tokio::test(start_paused = true)]
async fn the_source_can_ask_for_a_refresh_in_the_background() {
    let (service, log, _) =
        numbering("cache = true", 200, &[(CC, "max-age=1, stale-while-revalidate=9")]);
    fetch(&service, &[]).await;
    sleep(secs(2)).await;
    assert_eq!(
        timed(join_all([(); 3].map(|()| fetch(&service, &[])))).await,
        (vec!["1".into(); 3], ms(0))
    );
    sleep(ms(20)).await;
    assert_eq!((fetch(&service, &[]).await, log.calls()), ("2".into(), 2));
}

#[tokio::test(start_paused = true)]
async fn nobody_gets_the_answer_to_other_credentials_or_another_variant() {
    for rules in ["cache.ttl = '1h'", "coalesce = true"] {
        for name in [
            "authorization",
            "cookie",
            "x-api-key",
            "x-partner",
            "accept-language",
            "forwarded",
            "x-forwarded-for",
            "user-agent",
        ] {
            let (service, ..) = client(rules, move |_, request| async move {
                sleep(ms(10)).await;
                let who = request.headers().get(name).map_or("", |it| it.to_str().unwrap());
                reply(200, &[(CC, "public, max-age=60")], who.to_owned().into())
            });
            let ask = async |who: &str| {
                let headers = [(name, who)];
                assert_eq!(fetch(&service, &headers[..who.len()]).await, who, "{rules} {name}");
            };
            join_all(["a", "b", "", "a"].map(&ask)).await;
            for who in ["b", "", "a"] {
                ask(who).await;
            }
        }
    }
}

#[tokio::test]
async fn transports_that_add_their_own_credentials_share_nothing() {
    let me = async |headers: HeaderMap| headers["authorization"].to_str().unwrap().to_owned();
    let url = host(Router::new().route("/me", get(me))).await + "/me";
    let wall = wall("client.api.cache.ttl = '1h'");
    for token in ["a", "b"] {
        let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, token.parse().unwrap())]);
        let inner = reqwest::Client::builder().no_proxy().default_headers(headers).build().unwrap();
        let api = wall.client("api").reqwest(inner);
        for _ in 0..2 {
            let response = api.get(&url).send().await.unwrap();
            assert_eq!(
                (response.url().to_string(), response.text().await.unwrap()),
                (url.clone(), token.into())
            );
        }
    }
    assert_eq!(count(&wall.client("api"), "cache", Event::Hit), 2);
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_identical_requests_make_one_call_unless_the_answer_is_private() {
    let (service, log, _) = numbering("coalesce = true", 200, &[]);
    let ids: Vec<_> = (0..10_000).map(|it| it.to_string()).collect();
    let read = async |id: &String| fetch(&service, &[("traceparent", id)]).await;
    assert!(join_all(ids.iter().map(read)).await.iter().all(|it| it == "1"));
    assert_eq!((log.calls(), fetch(&service, &[]).await), (1, "2".into()));

    for private in [&[(CC, "private")], &[(CC, "no-store")], &[("set-cookie", "a=1")]] {
        let (service, ..) = numbering("coalesce = true", 200, private);
        assert_eq!(join_all([(); 3].map(|()| fetch(&service, &[]))).await, ["1", "2", "3"]);
    }
    for (control, calls) in [(&[(CC, "private")], 3), (&[(CC, "no-store")], 1)] {
        let (service, log, _) = numbering("coalesce = true", 500, control);
        join_all([(); 3].map(|()| fetch(&service, &[]))).await;
        assert_eq!(log.calls(), calls);
    }
}

#[tokio::test(start_paused = true)]
async fn a_follower_is_held_to_the_clients_total_and_not_to_its_leaders_deadline() {
    let (service, ..) = numbering("coalesce = true", 200, &[]);
    let hasty = fetch(&service, &[("x-request-timeout-ms", "2")]);
    assert_eq!(tokio::join!(hasty, fetch(&service, &[])), ("error".into(), "2".into()));

    let (service, ..) = client("coalesce = true\ntimeout.total = '1s'", |_, _| hang());
    let leader = started(fetch(&service, &[]));
    let follower = started(fetch(&service, &[]));
    sleep(ms(900)).await;
    drop(leader);
    assert_eq!(timed(follower).await, ("error".into(), ms(100)));
}

#[tokio::test(start_paused = true)]
async fn a_write_outdates_its_path_and_the_reads_in_flight() {
    for rules in ["cache.ttl = '1h'", "coalesce = true"] {
        let (mut service, _, client) = client(rules, |number, request| async move {
            sleep(if number == 1 { secs(1) } else { ms(0) }).await;
            reply(
                if request.method() == "POST" { 400 } else { 200 },
                &[],
                number.to_string().into(),
            )
        });
        let held = started(service.call(get_path("/?page=2")));
        service.call(request("PUT", &[], Body::empty())).await.unwrap();
        let page =
            async || read(service.clone().call(get_path("/?page=2")).await.unwrap()).await.unwrap();
        assert_eq!(page().await, "3");
        assert_eq!(read(held.await.unwrap()).await.unwrap(), "1");
        if rules.starts_with("cache") {
            assert_eq!(page().await, "3");
            service.clone().call(request("POST", &[], Body::empty())).await.unwrap();
            assert_eq!(page().await, "3", "a write that was refused changed nothing");
            client.cache().unwrap().invalidate("http://example.com/?other");
            assert_eq!(page().await, "5");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_is_long_slow_or_has_trailers_passes_whole_and_is_not_kept() {
    let scripts = [
        vec![Data("abc"), Data("def")],
        vec![Data("a"), Wait(secs(5)), Data("bc")],
        vec![Data("abc"), Trailer("x-sum", "1")],
    ];
    for (script, whole) in scripts.into_iter().zip(["abcdef", "abc", "abc"]) {
        let has_trailers = matches!(script[1], Trailer(..));
        let answer = move |_, _| std::future::ready(reply(200, &[], body(script.clone())));
        let (mut service, log, client) = client("cache = { ttl = '1h', max_body = '4B' }", answer);
        for _ in 0..2 {
            let (response, took) = timed(service.call(plain_get())).await;
            let collected = response.unwrap().into_body().collect().await.unwrap();
            assert!(took <= secs(1) && collected.trailers().is_some() == has_trailers);
            assert_eq!(collected.to_bytes(), whole);
        }
        assert_eq!((log.calls(), in_flight(client.resource())), (2, 0.0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_breaks_off_is_never_kept_and_the_last_good_one_stands_in() {
    let (service, ..) = client("cache = true", |number, _| async move {
        reply(200, &[], if number == 2 { "good".into() } else { body([Data("ba"), Fail]) })
    });
    for expected in ["broken", "good", "good"] {
        assert_eq!(fetch(&service, &[]).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_answers_that_are_kept_fit_their_size() {
    let rules = "cache = { ttl = '1h', max_size = '1MiB' }";
    let (mut service, log, _) =
        client(rules, |_, _| async { reply(200, &[], vec![0; 100_000].into()) });
    for item in (0..100).chain((0..100).rev()) {
        service.call(get_path(&format!("/{item}"))).await.unwrap();
    }
    assert!((190..200).contains(&log.calls()), "{} calls", log.calls());

    let (service, log, _) = client(rules, |_, _| async { status(200) });
    for item in (0..100).chain((0..100).rev()) {
        fetch(&service, &[("x-padding", &format!("{item}{}", "-".repeat(100_000)))]).await;
    }
    assert!((190..200).contains(&log.calls()), "{} calls with long keys", log.calls());
}

#[tokio::test]
async fn one_route_cache_keeps_nested_routers_apart() {
    let (wall, log) = (wall("cache.pages.ttl = '1h'"), Log::default());
    let shelf = |name: &'static str| {
        let log = log.clone();
        let handler = async move || format!("{name} {}", log.add(&HeaderMap::new()));
        Router::new().route("/top", get(handler)).layer(wall.cache("pages"))
    };
    let app = Router::new().nest("/books", shelf("books")).nest("/toys", shelf("toys"));
    let url = host(app.layer(wall.server("shop"))).await;
    let page =
        async |path| http().get(format!("{url}{path}")).send().await.unwrap().text().await.unwrap();
    for (path, expected) in [("/books/top", "books 1"), ("/toys/top", "toys 2")].repeat(2) {
        assert_eq!(page(path).await, expected);
    }
    wall.cache("pages").invalidate("/toys/top");
    assert_eq!(
        (page("/books/top").await, page("/toys/top").await),
        ("books 1".into(), "toys 3".into())
    );
}

#[tokio::test(start_paused = true)]
async fn the_last_good_answer_outlives_stand_ins_slow_bodies_and_writes_that_found_no_connection() {
    let (mut service, ..) = client("cache = true\nretry = false", |number, _| async move {
        match number {
            1 => reply(200, &[], "good".into()),
            2 => reply(200, &[("x-degraded", "fallback"), (CC, "no-store")], "theirs".into()),
            3 => reply(200, &[], body([Wait(secs(2)), Fail])),
            _ => Err(std::io::Error::from(std::io::ErrorKind::ConnectionRefused).into()),
        }
    });
    for expected in ["good", "theirs", "broken"] {
        assert_eq!(fetch(&service, &[]).await, expected);
    }
    service.call(request("POST", &[], Body::empty())).await.unwrap_err();
    assert_eq!(fetch(&service, &[]).await, "good");
}

#[tokio::test(start_paused = true)]
async fn a_route_that_hangs_gives_its_last_good_answer_before_the_servers_deadline() {
    let (wall, log) = (wall("server.shop.timeout.total = '1s'"), Log::default());
    let handler = async move || match log.add(&HeaderMap::new()) {
        1 => "good",
        _ => std::future::pending().await,
    };
    let app = Router::new()
        .route("/", get(handler).layer(wall.cache("pages")))
        .layer(wall.server("shop"));
    let page = async || read(app.clone().oneshot(plain_get()).await.unwrap()).await.unwrap();
    page().await;
    assert_eq!(timed(join_all([page(), page()])).await, (vec!["good".into(); 2], ms(990)));
}

#[tokio::test(start_paused = true)]
async fn coalescing_counts_the_calls_that_it_makes_and_those_that_it_saves() {
    let (mut service, log, client) = client("coalesce = true", |_, _| async {
        sleep(ms(5)).await;
        status(200)
    });
    for _ in 0..2 {
        futures_util::future::try_join_all([(); 3].map(|()| service.call(plain_get())))
            .await
            .unwrap();
    }
    let counted = [Event::Miss, Event::Merged].map(|event| count(&client, "coalesce", event));
    assert_eq!((counted, log.calls()), ([2, 4], 2));
}
