//! Rate limit, bulkhead, retry, breaker and timeout together, and the ready-made stacks.

use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, Uri};
use seawall::Seawall;
use tower::{Layer, Service};

use crate::backend::{Backend, Body};
use crate::harness::Role::{Floor, Ours, Peer};
use crate::harness::{Contender, succeed};
use crate::layers::*;

pub(crate) fn get(_: u64) -> Request<Body> {
    let mut request = Request::default();
    *request.uri_mut() = Uri::from_static("/items/7");
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
    request.headers_mut().insert(USER_AGENT, HeaderValue::from_static("bench"));
    request
}

pub(crate) fn post(number: u64) -> Request<Body> {
    let mut request = get(number).map(|_| Body::from(r#"{"count":1}"#));
    *request.method_mut() = Method::POST;
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    request
}

macro_rules! peer_stack {
    ($backend:expr) => {
        (peer_rate_limit(), peer_bulkhead(), peer_retry(), peer_breaker(), peer_timeout())
            .layer($backend)
    };
}

pub(crate) fn five_layers(backend: Backend) -> Vec<Contender> {
    let ours = (our_rate_limit(), our_bulkhead(), our_retry(), our_breaker(), our_timeout());
    vec![
        Contender::service(Ours, "Seawall", ours.layer(backend), number),
        Contender::service(Peer, "tower-resilience", peer_stack!(backend), number),
    ]
}

pub(crate) fn five_stages_over_http(backend: Backend) -> Vec<Contender> {
    let wall =
        Seawall::from_toml(r#"client.bench.rate_limit = { rate = "1000000000/s" }"#).unwrap();
    vec![
        Contender::service(Ours, "Seawall `client`", wall.client("bench").layer(backend), get),
        Contender::service(Peer, "tower-resilience", peer_stack!(backend), get),
        Contender::service(Floor, "floor: making the request", backend, get),
    ]
}

pub(crate) fn defaults(backend: Backend) -> Vec<Contender> {
    let wall = Seawall::new();
    let client = wall.client("function");
    vec![
        Contender::service(Ours, "`server`", wall.server("bench").layer(backend), get),
        Contender::service(Ours, "`client`", wall.client("bench").layer(backend), get),
        Contender::service(Floor, "floor: making the request", backend, get),
        Contender::of(Ours, "a protected function", async move |number| {
            succeed(client.run_idempotent(|| { backend }.call(number))).await;
        }),
    ]
}

pub(crate) fn ruled(backend: Backend) -> Vec<Contender> {
    let rules = "server.timed.timeout.total = '5s'
        server.limited.rate_limit = { rate = '1000000000/s', key = 'header:user-agent' }
        server.routed.route.'GET /items/{id}'.bulkhead = true
        client.timed.timeout.total = '5s'
        client.hedged.hedge = true
        client.paged.fallback.body = 'none'";
    let wall = Seawall::from_toml(rules).unwrap();
    let server =
        |title, name| Contender::service(Ours, title, wall.server(name).layer(backend), get);
    let client =
        |title, name| Contender::service(Ours, title, wall.client(name).layer(backend), get);
    vec![
        server("`server` with a timeout", "timed"),
        server("`server` with a keyed limit", "limited"),
        server("`server` with a route's bulkhead", "routed"),
        client("`client` with a `total`", "timed"),
        client("`client` with a hedge", "hedged"),
        client("`client` with a fallback", "paged"),
    ]
}

/// Each call is for another of them, in no order that a cache could follow.
pub(crate) fn many(backend: Backend) -> Vec<Contender> {
    const MANY: u64 = 10_000;
    let scattered = |number: u64| (number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) % MANY;
    let routes: String = (0..MANY).map(|it| format!("'/r{it}/{{id}}'.bulkhead = true\n")).collect();
    let wall = Seawall::from_toml(format!("[server.routed.route]\n{routes}")).unwrap();
    let uris: Vec<Uri> = (0..MANY).map(|it| format!("/r{it}/7").parse().unwrap()).collect();
    let routed = move |number| {
        let mut request = get(number);
        *request.uri_mut() = uris[scattered(number) as usize].clone();
        request
    };
    let names: Vec<_> = (0..MANY).map(|it| format!("dependency-{it}")).collect();
    let clients: Vec<_> = names.iter().map(|name| wall.client(name)).collect();
    vec![
        Contender::judged(
            Ours,
            "`server`'s routes",
            wall.server("routed").layer(backend),
            routed,
            Result::is_ok,
        ),
        Contender::of(Ours, "a protected function", async move |number| {
            succeed(
                clients[scattered(number) as usize].run_idempotent(|| { backend }.call(number)),
            )
            .await;
        }),
        Contender::of(Ours, "the same, found by name", async move |number| {
            let client = wall.client(&names[scattered(number) as usize]);
            succeed(client.run_idempotent(|| { backend }.call(number))).await;
        }),
    ]
}
