//! A protected function, and clients that call a bare server on loopback. That server runs on the
//! same threads, so its time is in the bare call and in the protected one alike.

use axum::body::Body;
use futures_util::{FutureExt, TryStreamExt};
use http::Request;
use http_body::Frame;
use http_body_util::StreamBody;
use hyper_util::rt::TokioExecutor;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tonic::metadata::MetadataMap;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tower::ServiceExt;

use super::{Caller, Setting, caller, is_success, is_whole, pick, servers};
use crate::backend::Backend;
use crate::edge::Edge;
use crate::grpc::EchoClient;
use crate::inputs::{self, Shape};

pub(super) fn function(setting: Setting) -> Caller {
    let Setting { row, backend, ref wall, .. } = setting;
    match (wall, row.function) {
        (None, _) => caller(backend, |backend, _| async { backend.work().await.is_ok() }.boxed()),
        (Some(wall), Some(function)) => function(wall, backend),
        (Some(wall), None) => {
            caller((setting.each(|it| wall.client(it)), backend), |(clients, backend), user| {
                let client = pick(clients, user);
                async { client.run_idempotent(|| backend.work()).await.is_ok() }.boxed()
            })
        }
    }
}

/// A listener, and its origin.
fn listen() -> (TcpListener, String) {
    let listener = Handle::current().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    (listener, origin)
}

fn upstream(backend: Backend) -> String {
    let (listener, origin) = listen();
    tokio::spawn(async move {
        loop {
            let (socket, _) = listener.accept().await.unwrap();
            socket.set_nodelay(true).unwrap();
            let handler = servers::handler(backend);
            servers::serve(socket, move || handler.clone());
        }
    });
    origin
}

/// The same code for reqwest's client and for Seawall's, whose types differ.
macro_rules! reqwest_caller {
    ($clients:expr, $origin:expr, $row:expr) => {
        caller(($clients, $origin, $row), |(clients, origin, row), user| {
            let (method, url, headers, small) = inputs::parts(row, origin, user);
            let request = pick(clients, user).request(method, url).headers(headers);
            let large = || StreamBody::new(inputs::large_chunks().map_ok(Frame::data));
            let request = match row.shape {
                Shape::Large => request.body(reqwest::Body::wrap(large())),
                _ if small.is_empty() => request,
                _ => request.body(small),
            };
            Box::pin(async move {
                let Ok(mut response) = request.send().await else { return false };
                let mut length = 0;
                while let Ok(Some(chunk)) = response.chunk().await {
                    length += chunk.len();
                }
                response.status().is_success() && is_whole(row, length)
            })
        })
    };
}

pub(super) fn reqwest(setting: Setting) -> Caller {
    let (row, origin) = (setting.row, upstream(setting.backend));
    let bare = reqwest::Client::builder().no_proxy().build().unwrap();
    match &setting.wall {
        Some(wall) => {
            let protected = |name: &str| (row.client)(wall.client(name)).reqwest(bare.clone());
            reqwest_caller!(setting.each(protected), origin, row)
        }
        None => reqwest_caller!(vec![bare], origin, row),
    }
}

pub(super) fn hyper(setting: Setting) -> Caller {
    let mut connector = hyper_util::client::legacy::connect::HttpConnector::new();
    connector.set_nodelay(true);
    let bare = hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build(connector);
    let client = setting.protect(Edge::new(bare));
    caller((client, upstream(setting.backend), setting.row), |(client, origin, row), user| {
        // It begins only when it is polled, which is inside the row's scope.
        Box::pin(async move {
            let response = client.clone().send(inputs::http(row, origin, user)).await.ok();
            is_success(row, response).await
        })
    })
}

pub(super) fn tonic(setting: Setting) -> Caller {
    let (listener, origin) = listen();
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let server = Server::builder().add_routes(setting.backend.grpc_routes());
    tokio::spawn(server.serve_with_incoming(incoming));

    let channel = Channel::from_shared(origin).unwrap().connect_lazy();
    // An `Edge` is called without being readied.
    let channel = tower::service_fn(move |request: Request<Body>| {
        channel.clone().oneshot(request.map(tonic::body::Body::new))
    });
    let client = EchoClient::new(setting.protect(Edge::new(channel)));
    caller((client, setting.row), |(client, row), user| {
        let (mut client, metadata) = (client.clone(), inputs::headers(row, user));
        let request =
            tonic::Request::from_parts(MetadataMap::from_headers(metadata), <_>::default(), ());
        Box::pin(async move {
            if row.shape != Shape::Large {
                return client.say(request.map(|()| inputs::text(user))).await.is_ok();
            }
            let Ok(texts) = client.chat(request.map(|()| inputs::large_texts())).await else {
                return false;
            };
            let (mut texts, mut length) = (texts.into_inner(), 0);
            while let Ok(Some(message)) = texts.message().await {
                length += message.text.len();
            }
            is_whole(row, length)
        })
    })
}
