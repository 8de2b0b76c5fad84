//! A dependency that answers HTTP and gRPC with the tag that it was sent, when it is well.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, Request};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use fastrand::Rng;
use http::StatusCode;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use seawall_testkit::{Script, ScriptedBody, ms};
use tokio::net::TcpSocket;
use tokio::sync::Notify;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::sleep;

use crate::echo::parrot;
use crate::record::{RECORD, saw, violation};

#[derive(Clone, Copy)]
pub(crate) enum Mood {
    Well,
    Flaky,
    Overloaded,
}

pub(crate) struct Dependency {
    /// Keeps the port ours, and refusing connections, while the server is dead.
    port: TcpSocket,
    state: Arc<Mutex<(Mood, Rng)>>,
    reset: Arc<Notify>,
    server: Option<JoinHandle<()>>,
}

impl Dependency {
    pub(crate) fn start(random: Rng) -> Dependency {
        let (port, state) = (TcpSocket::new_v4().unwrap(), Mutex::new((Mood::Well, random)));
        // In this order, or it could be given a port that is shared already.
        port.bind(([127, 0, 0, 1], 0).into()).unwrap();
        port.set_reuseport(true).unwrap();
        let mut it = Dependency { port, state: state.into(), reset: Arc::default(), server: None };
        it.listen();
        it
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.port.local_addr().unwrap())
    }

    /// Restarts it too, if it is dead.
    pub(crate) fn set(&mut self, mood: Mood) {
        self.state.lock().0 = mood;
        if self.server.is_none() {
            saw("dependency: restarted");
            self.listen();
        }
    }

    pub(crate) async fn kill(&mut self) {
        if let Some(server) = self.server.take() {
            saw("dependency: killed");
            server.abort();
            let _ = server.await;
        }
    }

    pub(crate) fn reset_connections(&self) {
        self.reset.notify_waiters();
    }

    fn listen(&mut self) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).unwrap();
        socket.bind(self.port.local_addr().unwrap()).unwrap();
        let listener = socket.listen(1024).unwrap();
        let (state, reset) = (self.state.clone(), self.reset.clone());
        let app =
            app().layer(from_fn(move |request, next| misbehave(state.clone(), request, next)));
        self.server = Some(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (socket, _) = listener.accept().await.unwrap();
                socket.set_nodelay(true).unwrap();
                socket.set_zero_linger().unwrap();
                let (app, reset) = (TowerToHyperService::new(app.clone()), reset.clone());
                while connections.try_join_next().is_some() {}
                connections.spawn(async move {
                    let http = auto::Builder::new(TokioExecutor::new());
                    tokio::select! {
                        _ = http.serve_connection(TokioIo::new(socket), app) => {}
                        () = reset.notified() => saw("dependency: reset"),
                    }
                });
            }
        }));
    }
}

fn app() -> Router {
    let write = async |Path(tag): Path<u64>| {
        RECORD.lock().delivered.insert(tag);
    };
    let pay = async |Path(tag): Path<u64>| {
        if !RECORD.lock().paid.insert(tag) {
            violation(format!("the POST {tag} was applied twice"));
        }
        tag.to_string()
    };
    let download = async |Path(tag): Path<u64>| download_of(tag);
    Router::new()
        .route("/echo/{tag}", get(async |Path(tag): Path<String>| tag))
        .route("/download/{tag}", get(download))
        .route("/ledger/{tag}", put(write))
        .route("/pay/{tag}", post(pay))
        .route_service("/test.Echo/{method}", parrot(async |request| Ok(request.into_inner())))
}

/// Some are more than the buffers hold, so that a slow reader holds the server up.
pub(crate) fn download_of(tag: u64) -> String {
    tag.to_string().repeat(if tag % 2 == 1 { 100_000 } else { 10_000 })
}

async fn misbehave(state: Arc<Mutex<(Mood, Rng)>>, request: Request, next: Next) -> Response {
    let (mood, draw) = {
        let (mood, random) = &mut *state.lock();
        (*mood, random.u64(..100))
    };
    match (mood, draw) {
        (Mood::Overloaded, _) | (Mood::Flaky, ..3) => {
            saw("dependency: overload");
            (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "0")]).into_response()
        }
        // After the work is done, so that a careless retry would do it twice.
        (Mood::Flaky, ..11) => {
            let is_payment = request.uri().path().starts_with("/pay/");
            next.run(request).await;
            saw(if is_payment { "dependency: error after a payment" } else { "dependency: error" });
            StatusCode::BAD_GATEWAY.into_response()
        }
        (Mood::Flaky, ..14) => {
            next.run(request).await;
            saw("dependency: broken body");
            let steps = [Script::Data("1"), Script::Wait(ms(2)), Script::Fail];
            Body::new(ScriptedBody::new(steps)).into_response()
        }
        (Mood::Flaky, ..18) => {
            saw("dependency: stall");
            sleep(ms(300)).await;
            next.run(request).await
        }
        _ => {
            sleep(ms(draw % 8)).await;
            next.run(request).await
        }
    }
}
