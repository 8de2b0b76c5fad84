//! What can be wrong with a dependency.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use http::StatusCode;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use serde::Deserialize;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub(super) const SLOWNESS: Duration = Duration::from_secs(2);
pub(super) const FLAKY_PERCENT: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fault {
    None,
    Slow,
    Flaky,
    Dead,
}

/// Serves `app` on a free loopback port, with whatever fault the sender last named.
pub(super) async fn host(app: Router) -> std::io::Result<(String, watch::Sender<Fault>)> {
    let (sender, mut fault) = watch::channel(Fault::None);
    let current = fault.clone();
    let app = app.layer(middleware::from_fn(move |request: Request, next: Next| {
        let fault = *current.borrow();
        async move {
            if fault == Fault::Flaky && fastrand::u32(..100) < FLAKY_PERCENT {
                return StatusCode::SERVICE_UNAVAILABLE.into_response();
            }
            tokio::time::sleep(if fault == Fault::Slow {
                SLOWNESS
            } else {
                Duration::from_millis(1)
            })
            .await;
            next.run(request).await
        }
    }));

    let mut socket = bind(SocketAddr::from(([127, 0, 0, 1], 0)))?;
    let address = socket.local_addr()?;
    tokio::spawn(async move {
        loop {
            tokio::select! {
                error = accept(socket.listen(1024)?, &app) => return error,
                _ = fault.wait_for(|&fault| fault == Fault::Dead) => {}
            }
            // Bound but not listening: connections are refused, and nobody else gets the port.
            socket = bind(address)?;
            if fault.wait_for(|&fault| fault != Fault::Dead).await.is_err() {
                return Ok(());
            }
        }
    });
    Ok((format!("http://{address}"), sender))
}

fn bind(address: SocketAddr) -> std::io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).map(|()| socket)
}

/// Dropping this future closes the listener and every connection, as a crash would.
async fn accept(listener: TcpListener, app: &Router) -> std::io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let service = TowerToHyperService::new(app.clone());
        connections.spawn(async move {
            auto::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(socket), service)
                .await
        });
        while connections.try_join_next().is_some() {}
    }
}
