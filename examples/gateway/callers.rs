//! The callers' connections. No layer can close one, so their time limits are here.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::serve::Listener;
use futures_util::TryFutureExt;
use http::{Request, Version};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use seawall::timeout::TimeoutSettings;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tower::ServiceExt;

use crate::unread::dropped_if_unread;

/// How long a connection may take to bring a request's head. `axum::serve` would wait for ever.
const HEAD: Duration = Duration::from_secs(30);
/// How long the requests in progress get to end, once the gateway is to stop.
const DRAIN: Duration = Duration::from_secs(25);

pub(crate) async fn serve(mut listener: TcpListener, app: Router, stop: impl Future) {
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        // axum's `accept` outlasts errors, such as a lack of file descriptors.
        let (socket, peer) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            _ = &mut stop => break,
        };
        tokio::spawn(serve_connection(socket, peer, app.clone(), connections.watcher()));
    }
    drop(listener);
    let _ = timeout(DRAIN, connections.shutdown()).await;
}

async fn serve_connection(socket: TcpStream, peer: SocketAddr, app: Router, watcher: Watcher) {
    let _ = socket.set_nodelay(true);
    // A caller that stops reading would hold its permits.
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(TimeoutSettings::DEFAULT_STALL));

    let asked = Arc::new(Notify::new());
    let first_request = timeout(HEAD, asked.clone().notified_owned());
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        asked.notify_one();
        request.extensions_mut().insert(ConnectInfo(peer));
        let is_http2 = request.version() == Version::HTTP_2;
        let watch = move |body| if is_http2 { dropped_if_unread(body) } else { body };
        app.clone().oneshot(request).map_ok(move |response| response.map(watch))
    });
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(HEAD);
    http.http2().timer(TokioTimer::new()).keep_alive_interval(HEAD);
    let connection = http.serve_connection_with_upgrades(TokioIo::new(Box::pin(socket)), service);
    tokio::select! {
        _ = watcher.watch(connection) => {}
        // hyper's timers start only once it knows the caller's version of HTTP.
        Err(_) = first_request => {}
    }
}
