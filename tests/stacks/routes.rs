//! Rules for single routes of a server.

use seawall::{Rules, Side};

use crate::support::*;

fn app(wall: &Seawall) -> Router {
    let handler = async |uri: http::Uri| {
        if uri.path().contains("slow") {
            sleep(secs(1)).await;
        }
        if uri.path().contains("broken") { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
    };
    Router::new().fallback(handler).layer(wall.server("it"))
}

/// The status of each call, such as `GET /a`.
async fn ask<const N: usize>(app: &Router, calls: [&str; N]) -> [u16; N] {
    let mut statuses = [0; N];
    for (call, status) in calls.iter().zip(&mut statuses) {
        let (method, path) = call.split_once(' ').unwrap();
        *status = app.clone().oneshot(request_to(method, path)).await.unwrap().status().as_u16();
    }
    statuses
}

#[tokio::test(start_paused = true)]
async fn a_route_is_its_method_and_path_however_the_path_is_spelt() {
    let app = app(&wall("server.it.route.'get /items/{id}'.rate_limit.rate = '1/h'"));
    assert_eq!(ask(&app, ["GET /items/1", "POST /items/1", "GET /items"]).await, [200; 3]);
    let same = ["GET /items/2?a", "HEAD /items/2", "GET /%69tems/2", "GET //items/x/../2"];
    assert_eq!(ask(&app, same).await, [429; 4]);
}

#[tokio::test(start_paused = true)]
async fn no_kind_of_slash_leads_past_a_rule_or_to_more_time() {
    let spellings = [
        r"GET /admin\users",
        r"GET /x\..\admin/a",
        "GET /admin%2Fa",
        "GET /x%5c..%2fadmin/",
        "GET /./admin//../a",
        "GET /%2E/admin/.",
        "GET /admin;v=1/a",
        "GET /x/..;/admin/a",
    ];
    for (rule, refused) in [
        ("route.'/admin/*'.access.allow = '10.0.0.0/8'", 403),
        ("rate_limit = { rate = '1/h', paths = '/admin/*' }", 429),
    ] {
        let app = app(&wall(&format!("server.it.{rule}")));
        ask(&app, ["GET /admin/"]).await;
        assert_eq!(ask(&app, spellings).await, [refused; 8]);
        assert_eq!(ask(&app, ["GET /a%2Fadmin/b"]).await, [200]);
    }
    let app = app(&wall(
        "server.it.timeout.total = '100ms'\nserver.it.route.'/slow/{name}'.timeout = false",
    ));
    let calls = [
        "GET /slow/a%2Fb",
        "GET /slow/a..b",
        "GET /slow/..%2fb",
        r"GET /slow/..\b",
        "GET /slow/..;",
    ];
    assert_eq!(ask(&app, calls).await, [200, 200, 504, 504, 504]);
}

#[tokio::test(start_paused = true)]
async fn a_limit_finds_its_parameter_in_the_routes_path() {
    let rules = "server.it.route.'/items/{id}'.rate_limit = { rate = '1/h', key = 'param:id' }";
    let calls = ["GET /items/1", "GET /items/2", "PUT /items/1"];
    assert_eq!(ask(&app(&wall(rules)), calls).await, [200, 200, 429]);
}

#[tokio::test(start_paused = true)]
async fn a_precise_route_does_not_escape_a_general_one() {
    let app = app(&wall(
        "[server.it.route]
        '/admin/*'.access.allow = '10.0.0.0/8'
        '/admin/users'.rate_limit.rate = '5/s'",
    ));
    assert_eq!(ask(&app, ["GET /admin/users", "GET /users"]).await, [403, 200]);
}

#[tokio::test(start_paused = true)]
async fn the_most_precise_timeout_takes_the_place_of_the_others() {
    let app = app(&wall(
        "server.it.timeout.total = '100ms'
        [server.it.route]
        '/slow/*'.timeout.total = '2s'
        '/slow/strict'.timeout.total = '10ms'
        '/slow/counted'.bulkhead = true
        'PUT /slow'.timeout = false",
    ));
    let calls = ["GET /slow", "GET /slow/a", "GET /slow/strict", "GET /slow/counted", "PUT /slow"];
    assert_eq!(ask(&app, calls).await, [504, 200, 504, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn no_spelling_of_a_path_gains_another_routes_time() {
    let app = app(&wall(
        "server.it.timeout.total = '100ms'
        [server.it.route]
        '/export'.timeout = false
        '/slow/files/*'.timeout = false",
    ));
    let calls = ["GET /slow/../export", "GET /slow/files/../x", "GET /slow/files/a%20b"];
    assert_eq!(ask(&app, calls).await, [504, 504, 200]);
}

#[tokio::test(start_paused = true)]
async fn every_keyed_stage_finds_the_routes_parameters_and_a_limit_spares_probes() {
    let app = app(&wall(
        "[server.it.route]
        '/tenants/{id}'.access = { key = 'param:id', deny_keys = '7' }
        '/{what}/{id}'.breaker = { key = 'param:id', consecutive_failures = 1 }
        'PUT /*'.rate_limit.rate = '1/h'",
    ));
    assert_eq!(ask(&app, ["GET /tenants/7", "GET /tenants/8"]).await, [403, 200]);
    assert_eq!(ask(&app, ["GET /broken/1", "GET /a/1", "GET /a/2"]).await, [502, 503, 200]);
    assert_eq!(ask(&app, ["PUT /", "PUT /", "PUT /livez"]).await, [200, 429, 200]);
}

#[test]
fn a_denial_that_moves_between_the_server_and_a_route_never_lapses() {
    let editions = ["server.it", "server.it.route.'/*'"]
        .map(|table| Rules::from_toml(&format!("{table}.access.allow = '10.0.0.1'")).unwrap());
    let wall = Seawall::from_rules(editions[0].clone()).unwrap();
    let (app, runtime) = (app(&wall), tokio::runtime::Runtime::new().unwrap());
    std::thread::scope(|scope| {
        let changes = editions.iter().cycle().take(2000);
        let changing = scope.spawn(|| changes.for_each(|it| wall.update(it.clone()).unwrap()));
        while !changing.is_finished() {
            assert_eq!(runtime.block_on(ask(&app, ["GET /"])), [403]);
        }
    });
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_each_routes_bulkhead_in_turn_and_leaks_nothing() {
    let wall = wall(
        "[server.it.route]
        '/*'.bulkhead = { limit = 2, queue = 9, wait = '1min' }
        '/slow'.bulkhead = { limit = 1, queue = 9, wait = '1min' }",
    );
    let app = app(&wall);
    let mut calls: Vec<_> = (0..5).map(|_| started(ask(&app, ["GET /slow"]))).collect();
    drop((calls.remove(3), calls.remove(1)));
    let (statuses, took) = timed(futures_util::future::join_all(calls)).await;
    assert_eq!((statuses, took), (vec![[200]; 3], secs(3)));
    for route in ["it /*", "it /slow"] {
        assert_eq!(in_flight(&wall.registry().get(Side::Server, route).unwrap()), 0.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_routes_breaker_spares_the_others_and_leaves_with_its_rules() {
    let wall = wall("server.it.route.'/broken'.breaker.consecutive_failures = 2");
    let app = app(&wall);
    let calls = ["GET /broken", "GET /broken", "GET /broken", "GET /"];
    assert_eq!(ask(&app, calls).await, [502, 502, 503, 200]);
    let route = wall.registry().get(Side::Server, "it /broken").unwrap();
    assert_eq!(route.status().health, Health::Down);

    wall.update(Rules::default()).unwrap();
    assert_eq!((ask(&app, ["GET /broken"]).await, route.status().health), ([502], Health::Healthy));
}

#[tokio::test(start_paused = true)]
async fn a_grpc_method_is_refused_in_grpc() {
    let app =
        app(&wall("switch.buy.mode = 'off'\nserver.it.route.'/shop.Cart/Buy'.switch = 'buy'"));
    let mut call = grpc_request();
    *call.uri_mut() = "/shop.Cart/Buy".parse().unwrap();
    assert_eq!(app.oneshot(call).await.unwrap().headers()["grpc-status"], "14");
}

#[tokio::test(start_paused = true)]
async fn paths_never_become_resources_and_a_late_route_is_still_limited() {
    let wall = wall("[server.it.route]\n'/users/{id}' = {}\n'/last'.rate_limit.rate = '1/h'");
    let app = app(&wall);
    for number in 0..20_000 {
        ask(&app, [&format!("GET /users/{number}"), &format!("GET /other/{number}")]).await;
    }
    assert_eq!(ask(&app, ["GET /last", "GET /last"]).await, [200, 429]);
    let successes = |it: &seawall::ResourceSnapshot| it.count("traffic", Event::Success);
    let counted: Vec<_> = wall.registry().snapshot().iter().map(successes).collect();
    assert_eq!(counted, [40_001, 1, 20_000]);
}

#[test]
fn a_route_that_cannot_match_is_an_error() {
    for (routes, expected) in [
        ("'items' = {}", "must start with /"),
        ("'FETCH /a' = {}", "an HTTP method"),
        ("'GET /a' = {}\n'get  /a' = {}", "the same route"),
        ("'/a'.rate_limit = { rate = '1/s', shared = true }", "must say where Redis is"),
    ] {
        assert_refused(&format!("[server.it.route]\n{routes}"), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_meets_all_of_its_routes_however_many_sets_of_them_there_are() {
    // Route `n` wants an `x` in segment `n`. All paths are on the last, which is the most precise.
    let route = |n| (0..4).map(move |at| if at == n { "/x".into() } else { format!("/{{p{at}}}") });
    let names: Vec<_> = (0..4).map(|n| format!("/{{a}}{}", String::from_iter(route(n)))).collect();
    let rules = names.iter().map(|name| format!("server.it.route.'{name}'.bulkhead = true\n"));
    let wall = wall(&(String::from_iter(rules) + "server.it.route.'/a/*'.bulkhead = true"));
    let app = app(&wall);
    for set in (0..16).chain(0..16) {
        let path = String::from_iter((0..4).map(|n| if set >> n & 1 == 1 { "/x" } else { "/y" }));
        assert_eq!(ask(&app, [&format!("GET /a{path}")]).await, [200]);
    }
    let admitted = |name: &str| {
        wall.registry().server(&format!("it {name}")).snapshot().count("bulkhead", Event::Admitted)
    };
    assert_eq!(Vec::from_iter(names.iter().map(|name| admitted(name))), [16; 4]);
    assert_eq!(admitted("/a/*"), 32);
}

#[tokio::test(start_paused = true)]
async fn a_programs_key_function_follows_the_rules_and_ends_with_its_layer() {
    let rules = |path| {
        format!("server.it.route.'{path}'.rate_limit = {{ rate = '1/h', key = 'custom:who' }}")
    };
    let (wall, captured) = (wall(&rules("/a")), std::sync::Arc::new(()));
    let held = captured.clone();
    let layer = wall.server("it").key("who", move |head| {
        let _held = &held;
        head.uri.query().map(String::from)
    });
    let app = Router::new().fallback(async || ()).layer(layer);
    assert_eq!(
        ask(&app, ["GET /a?1", "GET /a?2", "GET /a?1", "GET /b?1"]).await,
        [200, 200, 429, 200]
    );
    change(&wall, &rules("/b"));
    assert_eq!(
        ask(&app, ["GET /a?1", "GET /b?1", "GET /b?2", "GET /b?1"]).await,
        [200, 200, 200, 429]
    );
    assert_eq!(ask(&app, ["GET /a"; 100]).await, [200; 100]);
    drop(app);
    assert_eq!(std::sync::Arc::strong_count(&captured), 1);
}

#[tokio::test(start_paused = true)]
async fn a_probe_is_known_by_any_kind_of_pattern() {
    for pattern in ["/up", "/u*", "/*", "*", "/{any}"] {
        let rules = format!("[server.it]\npriority.probes = '{pattern}'\nrate_limit.rate = '1/h'");
        assert_eq!(ask(&app(&wall(&rules)), ["GET /up"; 3]).await, [200; 3], "{pattern}");
    }
}
