//! Rate limit, bulkhead, retry, breaker and timeout together, and the ready-made stacks.

use http::header::{ACCEPT, USER_AGENT};
use http::{HeaderValue, Request, Uri};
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
