//! Backends and helpers that the tests share.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::serve::ListenerExt;
use bytes::Bytes;
use http_body::Body as HttpBody;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};
use tonic::transport::Channel;
use tower::util::BoxCloneSyncService;

pub(crate) use axum::Router;
pub(crate) use axum::body::Body;
pub(crate) use axum::routing::{any, get};
pub(crate) use http::{HeaderMap, Request, Response, StatusCode};
pub(crate) use http_body_util::BodyExt;
pub(crate) use seawall::{BoxError, ClientService, Event, Health, RejectionKind, Seawall};
pub(crate) use seawall_testkit::Script::*;
pub(crate) use seawall_testkit::*;
pub(crate) use tokio::time::sleep;
pub(crate) use tower::{Service, ServiceExt};

pub(crate) type Reply = Result<Response<Body>, BoxError>;
pub(crate) type Inner = BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>;

pub(crate) fn wall(rules: &str) -> Seawall {
    Seawall::from_toml(rules).unwrap()
}

pub(crate) fn change(wall: &Seawall, rules: &str) {
    wall.update(seawall::Rules::from_toml(rules).unwrap()).unwrap();
}

#[track_caller]
pub(crate) fn assert_refused(rules: &str, expected: &str) {
    let error = Seawall::from_toml(rules).unwrap_err().to_string();
    assert!(error.contains(expected), "{rules} gave: {error}");
}

/// `server.it` under `rules`.
pub(crate) fn server(rules: &str) -> seawall::ServerLayer {
    wall(&format!("[server.it]\n{rules}")).server("it")
}

/// The headers of every request that a backend has had.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<HeaderMap>>>);

impl Log {
    /// Returns the request's number, from 1.
    pub(crate) fn add(&self, headers: &HeaderMap) -> usize {
        let mut log = self.0.lock();
        log.push(headers.clone());
        log.len()
    }

    pub(crate) fn calls(&self) -> usize {
        self.0.lock().len()
    }

    pub(crate) fn values(&self, name: &str) -> Vec<String> {
        let value = |headers: &HeaderMap| {
            headers.get(name).map_or("", |it| it.to_str().unwrap()).to_owned()
        };
        self.0.lock().iter().map(value).collect()
    }
}

/// An in-process backend. `answer` gets the request's number, from 1.
pub(crate) fn backend<F>(
    answer: impl Fn(usize, Request<Body>) -> F + Clone + Send + Sync + 'static,
) -> (Inner, Log)
where
    F: Future<Output = Reply> + Send + 'static,
{
    let log = Log::default();
    let seen = log.clone();
    let service = tower::service_fn(move |request: Request<Body>| {
        answer(seen.add(request.headers()), request)
    });
    (Inner::new(service), log)
}

/// `client.it` under `rules`, over such a backend.
pub(crate) fn client<F>(
    rules: &str,
    answer: impl Fn(usize, Request<Body>) -> F + Clone + Send + Sync + 'static,
) -> (ClientService<Inner>, Log, seawall::Client)
where
    F: Future<Output = Reply> + Send + 'static,
{
    let (client, (inner, log)) =
        (wall(&format!("[client.it]\n{rules}")).client("it"), backend(answer));
    (client.layer(inner), log, client)
}

pub(crate) fn body(steps: impl IntoIterator<Item = Script>) -> Body {
    Body::new(ScriptedBody::new(steps))
}

pub(crate) fn request(method: &str, headers: &[(&str, &str)], body: Body) -> Request<Body> {
    let builder = Request::builder().method(method);
    headers
        .iter()
        .fold(builder, |builder, &(name, value)| builder.header(name, value))
        .body(body)
        .unwrap()
}

pub(crate) fn plain_get() -> Request<Body> {
    Request::default()
}

pub(crate) fn get_path(path: &str) -> Request<Body> {
    request_to("GET", path)
}

pub(crate) fn request_to(method: &str, path: &str) -> Request<Body> {
    Request::builder().method(method).uri(path).body(Body::empty()).unwrap()
}

/// A GET from the address `peer`.
pub(crate) fn from(peer: &str, target: &str, headers: &[(&str, &str)]) -> Request<Body> {
    let mut request = request("GET", headers, Body::empty());
    *request.uri_mut() = target.parse().unwrap();
    request.extensions_mut().insert(SocketAddr::new(peer.parse().unwrap(), 1));
    request
}

pub(crate) const GRPC: (&str, &str) = ("content-type", "application/grpc");
pub(crate) const EVENTS: (&str, &str) = ("content-type", "text/event-stream");

pub(crate) fn grpc_request() -> Request<Body> {
    request("POST", &[GRPC], body([Data("ask")]))
}

pub(crate) fn reply(status: u16, headers: &[(&str, &str)], body: Body) -> Reply {
    let builder = Response::builder().status(status);
    Ok(headers
        .iter()
        .fold(builder, |builder, &(name, value)| builder.header(name, value))
        .body(body)?)
}

pub(crate) fn status(status: u16) -> Reply {
    reply(status, &[], Body::empty())
}

pub(crate) async fn hang() -> Reply {
    std::future::pending().await
}

pub(crate) async fn read<B>(response: Response<B>) -> Result<Bytes, BoxError>
where
    B: HttpBody<Error: Into<BoxError>>,
{
    Ok(response.into_body().collect().await.map_err(Into::into)?.to_bytes())
}

pub(crate) fn count(client: &seawall::Client, stage: &str, event: Event) -> u64 {
    client.resource().snapshot().count(stage, event)
}

pub(crate) fn in_flight(resource: &seawall::Resource) -> f64 {
    resource.snapshot().gauge("bulkhead", "in_flight").unwrap()
}

pub(crate) async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// Serves `app` on loopback, and returns its URL.
pub(crate) async fn host(app: Router) -> String {
    let (listener, url) = listen().await;
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
    tokio::spawn(
        axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
            .into_future(),
    );
    url
}

/// A loopback port that refuses connections while the socket lives.
pub(crate) fn dead_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

pub(crate) fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

pub(crate) fn hyper_client() -> hyper_util::client::legacy::Builder {
    hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new())
}

pub(crate) fn channel(url: &str) -> Channel {
    Channel::from_shared(url.to_owned()).unwrap().connect_lazy()
}

/// Waits for something that other tasks bring about over real sockets.
pub(crate) async fn until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            sleep(ms(2)).await;
        }
    };
    tokio::time::timeout(secs(20), wait).await.expect("it never came about");
}

/// What the code in `work` logs.
pub(crate) async fn logged(work: impl Future) -> String {
    #[derive(Clone, Default)]
    struct Sink(Arc<Mutex<Vec<u8>>>);

    impl std::io::Write for Sink {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    // With one subscriber, tracing caches what another test's thread, which has none, decides.
    let _second = tracing::Dispatch::new(tracing_subscriber::fmt().finish());
    let sink = Sink::default();
    let writer = sink.clone();
    let _guard = tracing::subscriber::set_default(
        tracing_subscriber::fmt().with_writer(move || writer.clone()).finish(),
    );
    work.await;
    String::from_utf8(sink.0.lock().clone()).unwrap()
}
