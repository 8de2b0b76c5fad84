//! A server's rate limits over HTTP, with their keys and headers, on paused time.

use crate::support::*;

pub(crate) fn to(target: &str, headers: &[(&str, &str)]) -> Request<Body> {
    from("192.0.2.1", target, headers)
}

pub(crate) async fn statuses<const N: usize>(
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
