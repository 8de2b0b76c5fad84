//! Forwarding itself. All limits come from the two Seawall stacks.

use std::net::SocketAddr;
use std::pin::Pin;
use std::str::FromStr;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::{Listener, ListenerExt};
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode, Uri, Version};
use hyper::upgrade::OnUpgrade;
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo};
use seawall::{ClientService, Seawall};
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tower::ServiceExt;

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

/// An `http://` URL, which may have a path to put before each request's.
#[derive(Clone)]
pub(crate) struct Upstream(String);

impl FromStr for Upstream {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Upstream, &'static str> {
        let uri = text
            .parse::<Uri>()
            .ok()
            .filter(|uri| uri.scheme_str() == Some("http") && uri.query().is_none());
        let uri =
            uri.ok_or("must be a plain HTTP URL without a query, such as http://127.0.0.1:9000")?;
        Ok(Upstream(uri.to_string().trim_end_matches('/').into()))
    }
}

type Proxy = (Upstream, ClientService<Client<HttpConnector, Body>>);

pub(crate) fn app(wall: &Seawall, upstream: Upstream) -> Router {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let client =
        wall.client("upstream").layer(Client::builder(TokioExecutor::new()).build(connector));
    Router::new().fallback(forward).layer(wall.server("gateway")).with_state((upstream, client))
}

/// A layer cannot close a connection, and a caller that stops reading would hold its permits.
struct Callers(TcpListener);

impl Listener for Callers {
    type Io = Pin<Box<TimeoutWriter<TcpStream>>>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let (socket, peer) = Listener::accept(&mut self.0).await;
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(seawall::timeout::TimeoutSettings::DEFAULT_STALL));
        (Box::pin(socket), peer)
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

pub(crate) async fn serve(listener: TcpListener, app: Router) -> std::io::Result<()> {
    let listener = Callers(listener).tap_io(|socket| drop(socket.get_ref().set_nodelay(true)));
    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await
}

async fn forward(
    State((upstream, client)): State<Proxy>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
) -> Response {
    let target =
        request.uri().path_and_query().map(|it| it.as_str()).filter(|it| it.starts_with('/'));
    let uri = target.and_then(|target| format!("{}{target}", upstream.0).parse().ok());
    let Some(uri) = uri.filter(|_| request.method() != Method::CONNECT) else {
        return (StatusCode::BAD_REQUEST, "the request target must be a path\n").into_response();
    };
    let caller_upgrade = request.extensions_mut().remove::<OnUpgrade>();
    request.extensions_mut().clear();
    (*request.uri_mut(), *request.version_mut()) = (uri, Version::HTTP_11);
    let has_unknown_length = axum::body::HttpBody::size_hint(request.body()).exact().is_none();
    let headers = request.headers_mut();
    strip_hop_by_hop(headers, caller_upgrade.is_some());
    if has_unknown_length && !headers.contains_key(header::CONTENT_LENGTH) {
        // Without this, hyper takes a GET to have no body.
        headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    record_hop(headers, peer);

    let mut response = match client.oneshot(request).await.map_err(seawall::Error::from) {
        Ok(response) => response,
        Err(error) if error.rejection().is_some() => return error.into_response(),
        Err(_) => {
            return (StatusCode::BAD_GATEWAY, "the upstream did not answer\n").into_response();
        }
    };
    let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
    strip_hop_by_hop(response.headers_mut(), switches);
    *response.version_mut() = Version::default();
    if let (true, Some(caller)) = (switches, caller_upgrade) {
        tokio::spawn(tunnel(caller, hyper::upgrade::on(&mut response)));
    }
    response.map(Body::new)
}

fn strip_hop_by_hop(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.get(header::UPGRADE).filter(|_| upgrades).cloned();
    let listed = headers
        .get_all(header::CONNECTION)
        .iter()
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b','));
    let listed: Vec<_> =
        listed.filter_map(|name| HeaderName::from_bytes(name.trim_ascii()).ok()).collect();
    for name in listed.iter().map(HeaderName::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(header::UPGRADE, protocol);
    }
}

/// As one line, because many frameworks read only the first.
fn record_hop(headers: &mut HeaderMap, peer: SocketAddr) {
    let peer = peer.ip().to_canonical().to_string();
    let earlier = headers.get_all(X_FORWARDED_FOR).iter().map(HeaderValue::as_bytes);
    if let Ok(hops) =
        earlier.chain([peer.as_bytes()]).collect::<Vec<_>>().join(&b", "[..]).try_into()
    {
        headers.insert::<HeaderName>(X_FORWARDED_FOR, hops);
    }
}

async fn tunnel(caller: OnUpgrade, upstream: OnUpgrade) {
    if let Ok((caller, upstream)) = tokio::try_join!(caller, upstream) {
        let _ =
            tokio::io::copy_bidirectional(&mut TokioIo::new(caller), &mut TokioIo::new(upstream))
                .await;
    }
}
