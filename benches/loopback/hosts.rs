//! Trivial servers, bare and protected, which share one thread so that it is the bottleneck.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use seawall::ServerLayer;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::grpc::{EchoServer, Echoing};

pub(crate) fn app() -> Router {
    app_doing(|| ())
}

/// Its handler calls `work` first.
pub(crate) fn app_doing(work: fn()) -> Router {
    let handler = move || async move {
        work();
        "hello"
    };
    Router::new().route("/items/{id}", get(handler))
}

/// Its servers stop when it is dropped.
pub(crate) struct Host(pub(crate) Runtime);

impl Host {
    pub(crate) fn new() -> Host {
        Host(Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap())
    }

    fn serve<F: Future<Output: Send> + Send + 'static>(
        &self,
        serve: impl FnOnce(TcpListener) -> F,
    ) -> SocketAddr {
        let _context = self.0.enter();
        let listener = self.0.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        self.0.spawn(serve(listener));
        address
    }

    pub(crate) fn axum(&self, app: Router) -> SocketAddr {
        self.serve(|listener| {
            let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
            axum::serve(listener, app).into_future()
        })
    }

    pub(crate) fn hyper(&self, layer: Option<ServerLayer>) -> SocketAddr {
        self.hyper_doing(|| (), layer)
    }

    /// Its handler calls `work` first.
    pub(crate) fn hyper_doing(&self, work: fn(), layer: Option<ServerLayer>) -> SocketAddr {
        let bare = tower::service_fn(move |_: Request<Incoming>| async move {
            work();
            Ok::<_, Infallible>(Response::new(Full::new(Bytes::from_static(b"hello"))))
        });
        self.serve(async move |listener| {
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).unwrap();
                let (http, io) = (hyper::server::conn::http1::Builder::new(), TokioIo::new(socket));
                match layer.as_ref().map(|layer| TowerToHyperService::new(layer.layer(bare))) {
                    Some(protected) => tokio::spawn(http.serve_connection(io, protected)),
                    None => tokio::spawn(http.serve_connection(io, TowerToHyperService::new(bare))),
                };
            }
        })
    }

    pub(crate) fn tonic(&self, layer: Option<ServerLayer>) -> SocketAddr {
        self.serve(async move |listener| {
            let (service, mut server) =
                (EchoServer::new(Echoing(async || Ok(()))), Server::builder());
            let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
            match layer {
                Some(it) => {
                    server.layer(it).add_service(service).serve_with_incoming(incoming).await
                }
                None => server.add_service(service).serve_with_incoming(incoming).await,
            }
        })
    }
}
