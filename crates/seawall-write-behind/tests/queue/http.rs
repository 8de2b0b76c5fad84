//! Writes over HTTP, in a client and in an axum server.

use std::sync::Arc;

use axum::body::Body;
use axum::routing::put;
use http::{HeaderValue, Request, Response};
use parking_lot::Mutex;
use seawall_core::key::KeyBy;
use seawall_core::protocol::Writes;
use seawall_core::{BoxError, Registry, Rejection, RejectionKind, Size};
use seawall_http::{HttpWrites, RespondLayer};
use seawall_testkit::{fits_hosts, rejection, secs, timed};
use seawall_write_behind::{FileStore, Position, Store, WriteBehind, WriteBehindSettings};
use tower::util::BoxCloneSyncService;
use tower::{Service, ServiceExt, service_fn};

use crate::memory::Memory;
use crate::support::always;

type Seen = Arc<Mutex<Vec<Request<String>>>>;
type Upstream = BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>;

async fn open(settings: WriteBehindSettings, store: impl Store) -> WriteBehind {
    WriteBehind::open(&Registry::new(), "api", settings, store).await.unwrap()
}

fn request(method: &str, uri: &str) -> Request<Body> {
    Request::builder().method(method).uri(uri).body("one\n\ntwo".into()).unwrap()
}

/// Answers with each of `statuses`, and then with 200.
fn upstream(statuses: &'static [u16]) -> (Upstream, Seen) {
    let seen = Seen::default();
    let log = seen.clone();
    let service = service_fn(move |request: Request<Body>| {
        let log = log.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(axum::body::to_bytes(body, 1000).await?.into())?;
            let status = *statuses.get(log.lock().len()).unwrap_or(&200);
            log.lock().push(Request::from_parts(head, body));
            let response = Response::builder().status(status);
            let response = if status == 503 { response.header("retry-after", 7) } else { response };
            Ok(response.body(Body::empty())?)
        }
    });
    (Upstream::new(service), seen)
}

#[tokio::test(start_paused = true)]
async fn the_layer_fits_every_host() {
    fits_hosts(open(always(), Memory::default()).await.layer(HttpWrites::new())).await;
}

#[tokio::test(start_paused = true)]
async fn overload_is_queued_with_its_body_and_retry_after_is_obeyed() {
    let (queue, (upstream, seen)) =
        (open(Default::default(), Memory::default()).await, upstream(&[500, 503, 503]));
    let client = queue.wrap(HttpWrites::new(), upstream);
    assert_eq!(client.clone().oneshot(request("POST", "/a")).await.unwrap().status(), 500);
    let accepted = client.oneshot(request("POST", "/a?b=c")).await.unwrap();
    assert_eq!(
        (accepted.status().as_u16(), &accepted.headers()["x-degraded"]),
        (202, &HeaderValue::from_static("queued"))
    );
    assert_eq!(timed(queue.drained()).await.1.as_secs(), 7);
    let seen = seen.lock();
    assert_eq!(seen.len(), 4);
    for delivery in &seen[1..] {
        assert_eq!(delivery.headers()["idempotency-key"], accepted.headers()["idempotency-key"]);
        assert_eq!((&*delivery.uri().to_string(), &**delivery.body()), ("/a?b=c", "one\n\ntwo"));
    }
}

#[tokio::test(start_paused = true)]
async fn each_answer_to_a_delivery_has_its_fate() {
    // The method, the first answer, how many deliveries there are, and how many are parked.
    let cases: [(_, &[u16], _); 8] = [
        ("DELETE", &[404], (1, 0)),
        ("PUT", &[404], (1, 1)),
        ("POST", &[409], (2, 0)),
        ("POST", &[307], (1, 1)),
        ("POST", &[303], (1, 1)),
        ("POST", &[302], (1, 1)),
        ("POST", &[401, 403], (3, 0)),
        ("POST", &[429; 20], (21, 0)),
    ];
    for (method, statuses, expected) in cases {
        let (queue, (upstream, seen)) =
            (open(always(), Memory::default()).await, upstream(statuses));
        queue.wrap(HttpWrites::new(), upstream).oneshot(request(method, "/a")).await.unwrap();
        queue.drained().await.unwrap();
        let parked = queue.parked(Position::START, 10).await.unwrap().len();
        assert_eq!((seen.lock().len(), parked), expected, "{method} {statuses:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn reads_grpc_and_other_paths_pass_and_a_large_write_is_refused() {
    let queue = open(always().max_write(Size(16)), Memory::default()).await;
    let client = queue.wrap(HttpWrites::new().paths(["/a/*"]), upstream(&[]).0);
    let mut call = request("POST", "/a/b");
    call.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
    for passing in [request("GET", "/a/b"), request("POST", "/b"), call] {
        assert_eq!(client.clone().oneshot(passing).await.unwrap().status(), 200);
    }
    assert_eq!(
        rejection(client.oneshot(request("PUT", "/a/b")).await).kind(),
        RejectionKind::NotQueued
    );
}

#[test]
fn order_is_by_path_unless_a_key_is_named() {
    let key = |writes: &HttpWrites<Body>, method, uri| writes.order_key(&request(method, uri));
    let plain = HttpWrites::new();
    assert_eq!(key(&plain, "POST", "/a"), None);
    assert_eq!(key(&plain, "PUT", "/a?x"), key(&plain, "DELETE", "/%61"));
    assert_ne!(key(&plain, "PUT", "/a"), key(&plain, "PUT", "/b"));
    let carts = plain.paths(["/carts/{id}/*"]).order_by(KeyBy::Param("id".into()));
    assert_eq!(key(&carts, "POST", "/carts/1/items"), key(&carts, "PUT", "/carts/1/address"));
}

#[tokio::test]
async fn credentials_never_reach_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("queue");
    let (queue, (upstream, seen)) =
        (open(always(), FileStore::open(&path).unwrap()).await, upstream(&[]));
    let writes = HttpWrites::new().keep_headers(["X-Partition-Key"]).on_delivery(|head| {
        head.headers.insert("authorization", HeaderValue::from_static("fresh"));
    });
    let mut write = request("PUT", "http://ada:hunter2@api.test/a");
    let headers = write.headers_mut();
    for name in ["authorization", "cookie", "x-api-key", "x-amz-security-token", "x-marked"] {
        let mut value = HeaderValue::from_static("hunter2");
        value.set_sensitive(name == "x-marked");
        headers.insert(name, value);
    }
    for name in ["x-partition-key", "x-request-timeout-ms", "idempotency-key"] {
        headers.insert(name, HeaderValue::from_static("5"));
    }
    queue.pause();
    queue.wrap(writes, upstream).oneshot(write).await.unwrap();
    let file = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
    assert!(file.contains("PUT http://api.test/a\nx-partition-key:5\n\none\n\ntwo"));
    assert!(!file.contains("hunter2"));
    queue.resume();
    queue.drained().await.unwrap();
    let seen = seen.lock();
    assert_eq!(seen[0].headers()["authorization"], "fresh");
    assert_eq!(seen[0].headers()["idempotency-key"], "5");
}

#[tokio::test(start_paused = true)]
async fn an_axum_router_drains_through_its_own_layer() {
    let (queue, writes) = (open(always(), Memory::default()).await, HttpWrites::new());
    let (saved, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let save = async move |body: String| {
        saved.send((body, seawall_write_behind::idempotency_key().unwrap())).unwrap();
    };
    let items = axum::Router::new().route("/{id}", put(save));
    let items = items.layer((RespondLayer::new(), queue.layer(writes.clone())));
    let app = axum::Router::new().nest("/items", items);
    assert_eq!(app.clone().oneshot(request("PUT", "/items/1")).await.unwrap().status(), 200);
    seen.recv().await.unwrap();

    queue.drain_to(writes, app.clone());
    let accepted = app.oneshot(request("PUT", "/items/1")).await.unwrap();
    assert_eq!(accepted.status(), 202);
    let (body, id) = tokio::time::timeout(secs(1), seen.recv()).await.unwrap().unwrap();
    assert_eq!(
        (&*body, id.as_bytes()),
        ("one\n\ntwo", accepted.headers()["idempotency-key"].as_bytes())
    );
    assert_eq!(queue.drained().await.unwrap().writes, 0);
}

#[tokio::test(start_paused = true)]
async fn a_stand_in_or_our_own_refusal_is_no_delivery_even_from_another_task() {
    let (queue, calls) = (open(always(), Memory::default()).await, Arc::new(Mutex::new(0)));
    let counted = calls.clone();
    let handler = service_fn(move |_: Request<Body>| {
        *counted.lock() += 1;
        let response = match *counted.lock() {
            1 => Response::builder().header("x-degraded", "fallback"),
            2..20 => Response::builder()
                .status(424)
                .extension(Rejection::new(RejectionKind::DependencyDown, "db")),
            _ => Response::builder().status(303),
        };
        std::future::ready(response.body(Body::empty()))
    });
    let writes = HttpWrites::new().redirects_mean_applied();
    let mut server = tower::Layer::layer(&queue.layer(writes.clone()), handler);
    let inner = server.clone();
    let elsewhere = service_fn(move |request| {
        let mut inner = inner.clone();
        async move { tokio::spawn(async move { inner.call(request).await }).await? }
    });
    queue.drain_to(writes, elsewhere);
    assert_eq!(server.call(request("PUT", "/a")).await.unwrap().status(), 202);
    assert_eq!((queue.drained().await.unwrap().writes, *calls.lock()), (0, 20));
    queue.close().await;
}
