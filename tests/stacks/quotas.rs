//! Keys, access lists and rate-limit headers over HTTP, on paused time.

use std::net::SocketAddr;

use crate::support::*;

fn from(peer: &str, target: &str, headers: &[(&str, &str)]) -> Request<Body> {
    let mut request = request("GET", headers, Body::empty());
    *request.uri_mut() = target.parse().unwrap();
    request.extensions_mut().insert(SocketAddr::new(peer.parse().unwrap(), 1));
    request
}

fn to(target: &str, headers: &[(&str, &str)]) -> Request<Body> {
    from("192.0.2.1", target, headers)
}

fn server(rules: &str) -> seawall::ServerLayer {
    wall(&format!("[server.it]\n{rules}")).server("it")
}

async fn statuses<const N: usize>(
    layer: &seawall::ServerLayer,
    requests: [Request<Body>; N],
) -> Vec<u16> {
    let items =
        Router::new().route("/{shop}/items/{id}", get("item")).route("/{shop}/cart", get("cart"));
    let app = Router::new()
        .nest("/api", items.layer(layer.clone()))
        .fallback_service(layer.layer(get::<_, _, ()>("other")));
    let mut statuses = Vec::new();
    for request in requests {
        statuses.push(app.clone().oneshot(request).await.unwrap().status().as_u16());
    }
    statuses
}

fn one_by(key: &str) -> seawall::ServerLayer {
    server(&format!("rate_limit = {{ rate = '1/h', {key} }}"))
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_key_tells_callers_apart_and_cannot_be_dodged_by_spelling() {
    let at = |target| to(target, &[]);
    let with = |headers| to("/", headers);
    let (a, b) = (("x-key", "a"), ("x-key", "b"));
    let expected = [200, 429, 200];
    assert_eq!(
        statuses(&one_by("key = 'header:X-Key'"), [with(&[a]), to("/", &[a, a]), to("/", &[b])])
            .await,
        expected
    );
    assert_eq!(
        statuses(&one_by("key = 'query:q'"), [at("/?q=a+1"), at("/?x=1&%71=a%20%31"), at("/?q=b")])
            .await,
        expected
    );
    let items = || [at("/api/s/items/7"), at("/api/t/items/%37"), at("/api/s/items/8")];
    assert_eq!(statuses(&one_by("key = 'param:id'"), items()).await, expected);
    assert_eq!(
        statuses(
            &one_by("key = 'route'"),
            [at("/api/s/items/7"), at("/api/t/items/8"), at("/api/s/cart")]
        )
        .await,
        expected
    );
    let unrouted = [at("/p/7/photo"), at("/p/7/text"), at("/p/8/photo")];
    assert_eq!(
        statuses(&one_by("key = 'param:id', paths = '/p/{id}/*'"), unrouted).await,
        expected
    );
    let pairs = [at("/?a=x%7C&b=y"), at("/?b=y&a=x%7C"), at("/?a=x&b=%7Cy")];
    assert_eq!(statuses(&one_by("key = 'query:a + query:b'"), pairs).await, expected);
    let networks = [
        from("2001:db8:0:1::1", "/", &[]),
        from("2001:db8:0:2::1", "/", &[]),
        from("2001:db8:1::1", "/", &[]),
    ];
    assert_eq!(
        statuses(&server("ipv6_prefix = 48\nrate_limit = { rate = '1/h', key = 'ip' }"), networks)
            .await,
        expected
    );

    let ambiguous = [at("/?q=a&q=1"), at("/?q=a&q=2"), at("/?q=")];
    assert_eq!(statuses(&one_by("key = 'query:q'"), ambiguous).await, [200, 429, 429]);
}

#[tokio::test(start_paused = true)]
async fn grpc_methods_have_quotas_of_their_own() {
    let mut service = one_by("key = 'grpc_method'").layer(backend(|_, _| async { status(200) }).0);
    for (method, refused) in [("/a.B/Get", false), ("/a.B/Get", true), ("/a.B/Put", false)] {
        let response = service.call(to(method, &[GRPC])).await.unwrap();
        assert_eq!(response.headers().get("grpc-status").is_some_and(|code| code == "8"), refused);
    }
    assert_eq!(service.call(to("/a.B/Get", &[])).await.unwrap().status(), 429);
}

#[tokio::test(start_paused = true)]
async fn an_untidy_path_is_the_same_path() {
    let spellings =
        ["/a/7", "/%61/7", "//a//7", "/./a/x/../7", "/../a/%37", "/a/8", "/b/7", "/b/7"];
    let requests = spellings.map(|path| to(&format!("http://shop.test{path}"), &[]));
    let layer = one_by("paths = '/a/{id}', key = 'param:id'");
    assert_eq!(statuses(&layer, requests).await, [200, 429, 429, 429, 429, 200, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_key_cannot_hide_beside_another() {
    let layer = server("access = { key = 'header:k', deny_keys = 'stolen' }");
    let with = |first, second| to("/", &[("k", first), ("k", second)]);
    let requests = [with("stolen", "x"), with("", "stolen"), with("x", "x"), to("/", &[])];
    assert_eq!(statuses(&layer, requests).await, [403, 403, 200, 200]);
}

#[test]
fn the_key_of_an_override_is_never_shown() {
    let rules = |rate| {
        format!(
            "server.it.rate_limit = {{ rate = '1/h', key = 'header:k', overrides.sk-1.rate = '{rate}' }}"
        )
    };
    let error = Seawall::from_toml(rules("fast")).unwrap_err().to_string();
    assert!(error.contains("overrides.*.rate") && !error.contains("sk-1"), "{error}");
    let wall = wall(&rules("9/h"));
    assert!(!format!("{:?} {wall:?}", wall.server("it")).contains("sk-1"));
}

#[tokio::test(start_paused = true)]
async fn the_authenticated_user_is_a_key_with_a_cost_an_override_and_a_bill() {
    #[derive(Clone)]
    struct User(u32);

    let billed = std::sync::Arc::new(parking_lot::Mutex::new(0));
    let bill = billed.clone();
    let layer =
        server("rate_limit = { rate = '4/h', key = 'custom:user', overrides.7.rate = '9/h' }")
            .key("user", |head| Some(head.extensions.get::<User>()?.0))
            .costing(|head| match head.uri.path() {
                "/export" => 3,
                "/free" => 0,
                _ => 1,
            })
            .on_charge(move |it| {
                *bill.lock() +=
                    it.cost * u32::from(it.kind == seawall::rate_limit::ChargeKind::Spent)
            });
    let by = |user, target| {
        let mut request = to(target, &[]);
        request.extensions_mut().insert(User(user));
        request
    };
    let free = by(1, "/free");
    let requests =
        [by(1, "/export"), by(1, "/export"), by(1, "/"), free, by(7, "/export"), by(7, "/export")];
    assert_eq!(statuses(&layer, requests).await, [200, 429, 200, 200, 200, 200]);
    assert_eq!((*billed.lock(), layer.rate_limit().unwrap().for_key("7").remaining()), (10, 3));
}

#[tokio::test(start_paused = true)]
async fn a_limit_keeps_to_its_paths_spares_probes_and_can_fall_back_to_the_address() {
    let at = |target| to(target, &[]);
    assert_eq!(
        statuses(&one_by("paths = '/login'"), [at("/login"), at("/login"), at("/"), at("/")]).await,
        [200, 429, 200, 200]
    );
    assert_eq!(
        statuses(&one_by("burst = 1"), [at("/"), at("/"), at("/livez")]).await,
        [200, 429, 200]
    );
    let keyless = [
        at("/"),
        at("/"),
        from("192.0.2.2", "/", &[]),
        to("/", &[("k", "192.0.2.3")]),
        from("192.0.2.3", "/", &[]),
    ];
    assert_eq!(
        statuses(&one_by("key = 'header:k', missing = 'ip'"), keyless).await,
        [200, 429, 200, 200, 200]
    );
    let office = one_by(
        "key = 'ip', overrides = { '2001:DB8::/64'.burst = 2, '::ffff:10.0.200.1'.burst = 2 }",
    );
    let peers = ["2001:db8::7", "2001:db8::8", "2001:db8::9", "10.0.200.1", "10.0.200.1"];
    assert_eq!(
        statuses(&office, peers.map(|peer| from(peer, "/", &[]))).await,
        [200, 200, 429, 200, 200]
    );
}

#[tokio::test(start_paused = true)]
async fn a_429_has_the_headers_that_the_rules_choose() {
    for (style, expected) in [
        ("draft-11", [("ratelimit-policy", "\"api\";q=2;w=60"), ("ratelimit", "\"api\";r=0;t=30")]),
        ("draft-12", [("ratelimit", "\"api\";a=0;w=30"), ("retry-after", "30")]),
        ("legacy", [("x-ratelimit-limit", "2"), ("x-ratelimit-reset", "30")]),
    ] {
        let layer = server(&format!(
            "respond.rate_limit_headers = '{style}'\nrate_limit = {{ rate = '2/min', burst = 1, name = 'api' }}"
        ));
        let mut service = layer.layer(backend(|_, _| async { status(200) }).0);
        service.call(plain_get()).await.unwrap();
        let response = service.call(plain_get()).await.unwrap();
        assert_eq!(
            expected.map(|(name, _)| (name, response.headers()[name].to_str().unwrap())),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn access_lists_deny_before_they_allow_and_fail_closed() {
    let layer = server(
        "access = { allow = ['10.0.0.0/8', '10.1.0.0/16', '2001:db8::/32'], deny = '10.9.0.0/16', \
         key = 'header:k', allow_keys = 'partner', deny_keys = 'stolen' }",
    );
    let requests = [
        from("10.200.0.1", "/", &[]),
        from("::ffff:10.0.0.1", "/", &[]),
        from("2001:db8::1", "/", &[]),
        to("/", &[("k", "partner")]),
        to("/", &[("x-forwarded-for", "10.0.0.1")]),
        from("10.9.0.1", "/", &[("k", "partner")]),
        from("10.0.0.1", "/", &[("k", "stolen")]),
        request("GET", &[("k", "partner")], Body::empty()),
    ];
    assert_eq!(statuses(&layer, requests).await, [200, 200, 200, 200, 403, 403, 403, 403]);
    let response = layer.layer(backend(|_, _| hang()).0).call(to("/", &[GRPC])).await.unwrap();
    assert!(
        response.headers()["grpc-status"] == "7"
            && !response.headers().contains_key("grpc-retry-pushback-ms")
    );
    assert!(!format!("{layer:?}").contains("partner"));
}

#[tokio::test(start_paused = true)]
async fn a_ban_holds_for_its_time_or_until_it_is_lifted() {
    let layer = server("access.key = 'cookie:user'");
    let requests = || {
        [
            to("/", &[("cookie", "user=7")]),
            from("2001:db8::2", "/", &[]),
            to("/", &[("cookie", "user=8")]),
        ]
    };
    layer.access().ban_key("7", secs(60)).unwrap();
    layer.access().ban_address("2001:db8::1".parse().unwrap(), secs(600));
    assert_eq!(statuses(&layer, requests()).await, [403, 403, 200]);
    sleep(secs(60)).await;
    assert_eq!(statuses(&layer, requests()).await, [200, 403, 200]);
    layer.access().ban_address("2001:db8::1".parse().unwrap(), secs(0));
    assert_eq!(statuses(&layer, requests()).await, [200, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_key_is_known_however_it_is_spelt() {
    let denying =
        |key, value| server(&format!("access = {{ key = '{key}', deny_keys = '{value}' }}"));
    let cookies = ["user =7", "user= 7", "user=8; user =7", "username=7"];
    let cookies = cookies.map(|it| to("/", &[("cookie", it)]));
    assert_eq!(statuses(&denying("cookie:user", "7"), cookies).await, [403, 403, 403, 200]);
    let hosts = [to("/", &[("host", "a"), ("host", "b")]), to("/", &[("host", "a")])];
    assert_eq!(statuses(&denying("host", "b"), hosts).await, [403, 200]);
    let paths = ["/%7Eann", "/~ann", "/~bob"].map(|it| to(it, &[]));
    assert_eq!(statuses(&denying("path", "/%7Eann"), paths).await, [403, 403, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_kept_access_list_follows_the_rules_and_still_steers_the_server() {
    let wall = wall("server.it.access.deny = '192.0.2.1'");
    let (layer, access) = (wall.server("it"), wall.server("it").access());
    let callers = || ["192.0.2.1", "192.0.2.2"].map(|peer| from(peer, "/", &[]));
    let first = access.settings();
    wall.update(seawall::Rules::from_toml("server.it.access.deny = '192.0.2.2'").unwrap()).unwrap();
    assert_ne!(access.settings(), first);
    assert_eq!(statuses(&layer, callers()).await, [200, 403]);
    access.update(first).unwrap();
    assert_eq!(statuses(&layer, callers()).await, [403, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_client_waits_for_its_token() {
    let (mut service, _, _) =
        client("rate_limit = { rate = '4/s', burst = 1 }", |_, _| async { status(200) });
    let ends =
        futures_util::future::join_all((0..6).map(|_| timed(service.call(plain_get())))).await;
    let ends: Vec<_> =
        ends.iter().map(|(result, took)| result.as_ref().ok().map(|_| took.as_millis())).collect();
    assert_eq!(ends, [Some(0), Some(250), Some(500), Some(750), Some(1000), None]);
}

#[tokio::test(start_paused = true)]
async fn a_client_with_a_limit_holds_back_for_as_long_as_the_server_says() {
    let date = ("date", "Tue, 05 Jan 2027 10:00:00 GMT");
    let spent = ("x-ratelimit-remaining", "0");
    let answers: [(u16, &[_], u64); 7] = [
        (429, &[("retry-after", "7"), ("ratelimit", "\"a\";r=0;t=9")], 7),
        (200, &[("ratelimit", "\"day\";r=50;t=900, \"minute\";r=0;t=9")], 9),
        (200, &[("ratelimit", "api; a=0; w=4")], 4),
        (200, &[spent, ("x-ratelimit-reset", "3")], 3),
        (200, &[spent, date, ("x-ratelimit-reset", "1799143205")], 5),
        (200, &[spent, date, ("x-ratelimit-reset", "1799143206000")], 6),
        (200, &[("ratelimit", "\"a\";r=zero;t=9")], 0),
    ];
    for (code, headers, pause) in answers {
        let headers = headers.to_vec();
        let rules = "retry = false\nrate_limit = [{ rate = '900/s' }, { rate = '100/s', wait = '1min', key = 'host' }]";
        let (mut service, _, _) =
            client(rules, move |_, _| std::future::ready(reply(code, &headers, Body::empty())));
        service.call(get_path("http://a.test/")).await.unwrap();
        assert_eq!(timed(service.call(get_path("http://b.test/"))).await.1, secs(0));
        assert_eq!(timed(service.call(get_path("http://a.test/"))).await.1, secs(pause));
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_without_a_key_holds_back_too() {
    let rules = "retry = false\nrate_limit = { rate = '100/s', wait = '1min' }";
    let spent = |_, _| std::future::ready(reply(200, &[("ratelimit", "a;r=0;t=9")], Body::empty()));
    let (mut service, _, _) = client(rules, spent);
    service.call(plain_get()).await.unwrap();
    assert_eq!(timed(service.call(plain_get())).await.1, secs(9));
}

#[tokio::test(start_paused = true)]
async fn a_keys_standing_can_be_narrowed_to_one_limit() {
    let layer = server(
        "rate_limit = [{ name = 'plan', rate = '9/h', key = 'header:k' }, { rate = '2/h' }]",
    );
    let standing = || layer.rate_limit().unwrap().for_key("a");
    standing().of("plan").take(4).await.unwrap();
    assert_eq!((standing().of("plan").remaining(), standing().remaining()), (5, 2));
}

#[tokio::test(start_paused = true)]
async fn an_address_has_one_quota_in_a_list_of_limits_however_it_is_reached() {
    let layer = server("rate_limit = [{ rate = '3/h', key = 'ip' }, { rate = '99/h' }]");
    let billed = layer.clone().on_charge(|_| {});
    let request = || from("2001:db8::1", "/", &[]);
    layer.rate_limit().unwrap().for_key("2001:db8::2").take(1).await.unwrap();
    assert_eq!(statuses(&billed, [request()]).await, [200]);
    assert_eq!(statuses(&layer, [request(), request()]).await, [200, 429]);
}
