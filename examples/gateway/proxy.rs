//! Forwarding itself, through the two Seawall stacks.

use std::net::SocketAddr;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{self, HeaderValue};
use http::{Method, StatusCode, Version};
use hyper::upgrade::OnUpgrade;
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo};
use seawall::{ClientService, Seawall};
use tower::ServiceExt;

use crate::headers::{fit_http1, has_unknown_coding, lists, record_hop, strip_hop_by_hop};
use crate::upstream::Upstream;

type Proxy = (Upstream, ClientService<Client<HttpConnector, Body>>);
type Refusal = (StatusCode, &'static str);

const BAD_TARGET: Refusal = (StatusCode::BAD_REQUEST, "the target is no path of this service\n");
const BAD_CODING: Refusal = (StatusCode::NOT_IMPLEMENTED, "the only transfer coding is chunked\n");
const NO_ANSWER: Refusal = (StatusCode::BAD_GATEWAY, "the upstream gave no usable answer\n");

pub(crate) fn app(wall: &Seawall, upstream: Upstream) -> Router {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let client =
        wall.client("upstream").layer(Client::builder(TokioExecutor::new()).build(connector));
    Router::new().fallback(forward).layer(wall.server("gateway")).with_state((upstream, client))
}

async fn forward(
    State((upstream, client)): State<Proxy>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let uri = upstream.locate(&head.uri).filter(|_| head.method != Method::CONNECT);
    let (uri, headers) = (uri.ok_or(BAD_TARGET)?, &mut head.headers);
    if has_unknown_coding(headers) {
        return Err(BAD_CODING);
    }
    // Requests inside a tunnel to HTTP/2 would pass every limit.
    let upgrade = head.extensions.remove().filter(|_| !lists(headers, header::UPGRADE, "h2c"));
    strip_hop_by_hop(headers, upgrade.is_some());
    fit_http1(headers, head.uri.authority());
    record_hop(headers, peer);
    if body.size_hint().exact().is_none() && !headers.contains_key(header::CONTENT_LENGTH) {
        // Without this, hyper takes a GET to have no body.
        headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    head.extensions.clear();
    (head.uri, head.version) = (uri, Version::HTTP_11);

    let answer = client.oneshot(Request::from_parts(head, body)).await;
    let mut response = match answer.map_err(seawall::Error::from) {
        Ok(response) if !has_unknown_coding(response.headers()) => response,
        Err(error) if error.rejection().is_some() => return Ok(error.into_response()),
        _ => return Err(NO_ANSWER),
    };
    let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
    if switches {
        tokio::spawn(tunnel(upgrade.ok_or(NO_ANSWER)?, hyper::upgrade::on(&mut response)));
    }
    strip_hop_by_hop(response.headers_mut(), switches);
    *response.version_mut() = Version::default();
    Ok(response.map(Body::new))
}

async fn tunnel(caller: OnUpgrade, upstream: OnUpgrade) {
    if let Ok((caller, upstream)) = tokio::try_join!(caller, upstream) {
        let (mut caller, mut upstream) = (TokioIo::new(caller), TokioIo::new(upstream));
        let _ = tokio::io::copy_bidirectional(&mut caller, &mut upstream).await;
    }
}
