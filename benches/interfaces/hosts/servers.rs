//! Servers without sockets, whose noise would hide the cost. axum's router and tonic's routes are
//! called as their connections call them, and hyper's connections run over pipes in memory.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::routing::{Route, any};
use futures_util::FutureExt;
use http::Request;
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Semaphore;
use tonic::transport::server::TcpConnectInfo;
use tower::{Service, ServiceExt};

use super::{Caller, Setting, caller, is_success};
use crate::backend::Backend;
use crate::edge::Edge;
use crate::inputs::{self, peer, user_of};

pub(super) fn axum(setting: Setting) -> Caller {
    let Setting { row, backend, .. } = setting;
    let protect = tower::layer::layer_fn(move |route: Route| {
        let service = setting.protect(Edge::new(route));
        ServiceExt::<Request<Body>>::map_err(service, |error| -> Infallible { panic!("{error}") })
    });
    let handler = any(move |request| backend.handle(request));
    let app: Router = Router::new().route("/{section}/{id}", handler).layer(protect).with_state(());
    caller((app, row), |(app, row), user| {
        let mut request = inputs::http(row, "", user);
        request.extensions_mut().insert(ConnectInfo(peer(user)));
        app.clone().call(request).then(|it| is_success(row, it.ok())).boxed()
    })
}

pub(super) fn tonic(setting: Setting) -> Caller {
    let service = setting.protect(Edge::new(setting.backend.grpc_routes()));
    caller((service, setting.row), |(service, row), user| {
        let mut request = inputs::grpc(row, user);
        let connection = TcpConnectInfo { local_addr: None, remote_addr: Some(peer(user)) };
        request.extensions_mut().insert(connection);
        service.clone().send(request).then(|it| is_success(row, it.ok())).boxed()
    })
}

pub(super) fn handler(backend: Backend) -> Edge {
    Edge::new(tower::service_fn(move |request| backend.handle(request).map(Ok::<_, Infallible>)))
}

/// A bare server's waiters wait for tokio's semaphore. They do so where the stack would be, so that
/// they hold their requests and connections too.
pub(super) fn one_at_a_time(inner: Edge) -> Edge {
    let (inner, turn) = &*Box::leak(Box::new((inner, Semaphore::new(1))));
    Edge::new(tower::service_fn(move |request| async move {
        let _turn = turn.acquire().await;
        inner.clone().send(request).await
    }))
}

/// Serves one connection. It carries many users' calls, and each keeps its own address.
pub(super) fn serve(
    io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    service: impl Fn() -> Edge + Send + 'static,
) {
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        let peer = peer(user_of(&request));
        request.extensions_mut().insert(peer);
        service().send(request.map(Body::new))
    });
    let http = hyper::server::conn::http1::Builder::new();
    tokio::spawn(http.serve_connection(TokioIo::new(io), service));
}

/// Bare and protected calls use the same ones. A connection's buffers and tasks cost ten times
/// what Seawall does, and how much depends on where in memory they lie.
static IDLE: Mutex<Vec<Connection>> = Mutex::new(Vec::new());

struct Connection {
    sender: SendRequest<Body>,
    /// What answers at its far end.
    service: Arc<Mutex<&'static Edge>>,
}

impl Connection {
    async fn to(service: &'static Edge) -> Connection {
        let idle = IDLE.lock().unwrap().pop();
        if let Some(mut idle) = idle
            && idle.sender.ready().await.is_ok()
        {
            *idle.service.lock().unwrap() = service;
            return idle;
        }
        let ((near, far), service) = (tokio::io::duplex(1 << 20), Arc::new(Mutex::new(service)));
        let current = service.clone();
        serve(far, move || Edge::clone(&current.lock().unwrap()));
        let (sender, connection) = handshake(TokioIo::new(near)).await.unwrap();
        tokio::spawn(connection);
        Connection { sender, service }
    }
}

pub(super) fn hyper(setting: Setting) -> Caller {
    let service = &*Box::leak(Box::new(setting.protect(handler(setting.backend))));
    caller((service, setting.row), |&(service, row), user| {
        Box::pin(async move {
            let mut connection = Connection::to(service).await;
            let response = connection.sender.send_request(inputs::http(row, "", user)).await;
            let is_success = is_success(row, response.ok().map(|it| it.map(Body::new))).await;
            IDLE.lock().unwrap().push(connection);
            is_success
        })
    })
}
