//! Servers without sockets, whose noise would hide the cost. axum's router and tonic's routes are
//! called as their connections call them, and hyper's connections run over pipes in memory.

use std::convert::Infallible;
use std::sync::Mutex;

use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::routing::{Route, any};
use futures_util::FutureExt;
use http::Request;
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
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

/// Serves one connection. It carries many users' calls, and each keeps its own address.
pub(super) fn serve(io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, service: Edge) {
    let service =
        TowerToHyperService::new(service.map_request(|mut request: Request<Incoming>| {
            let peer = peer(user_of(&request));
            request.extensions_mut().insert(peer);
            request
        }));
    let http = hyper::server::conn::http1::Builder::new();
    tokio::spawn(http.serve_connection(TokioIo::new(io), service));
}

async fn connect(service: &Edge) -> SendRequest<Body> {
    let (near, far) = tokio::io::duplex(1 << 20);
    serve(far, service.clone());
    let (sender, connection) = handshake(TokioIo::new(near)).await.unwrap();
    tokio::spawn(connection);
    sender
}

pub(super) fn hyper(setting: Setting) -> Caller {
    let idle = Mutex::new(Vec::<SendRequest<Body>>::new());
    let service = setting.protect(handler(setting.backend));
    caller((service, idle, setting.row), |(service, idle, row), user| {
        Box::pin(async move {
            let mut sender = idle.lock().unwrap().pop();
            if let Some(it) = &mut sender
                && it.ready().await.is_err()
            {
                sender = None;
            }
            let mut sender = match sender {
                Some(it) => it,
                None => connect(service).await,
            };
            let response = sender.send_request(inputs::http(row, "", user)).await;
            let is_success = is_success(row, response.ok().map(|it| it.map(Body::new))).await;
            idle.lock().unwrap().push(sender);
            is_success
        })
    })
}
