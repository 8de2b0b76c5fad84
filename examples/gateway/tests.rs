//! The gateway between raw sockets and a real upstream.

use std::net::SocketAddr;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use axum::routing::{any, get};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo};
use seawall::{Health, Seawall};
use seawall_testkit::secs;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::upstream::Upstream;
use crate::{callers, proxy};

async fn host(app: Router) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(callers::serve(listener, app, std::future::pending::<()>()));
    address
}

async fn gateway(rules: &str, upstream: SocketAddr) -> (Seawall, SocketAddr) {
    let wall = Seawall::from_toml(rules).unwrap();
    let address = host(proxy::app(&wall, format!("http://{upstream}").parse().unwrap())).await;
    (wall, address)
}

async fn upstream() -> SocketAddr {
    let describe = async |request: Request| {
        let head = format!("{} {:?}", request.uri(), request.headers());
        format!("{head} {:?}", axum::body::to_bytes(request.into_body(), 1024).await)
    };
    let switch = async |request: Request| {
        tokio::spawn(async {
            let (mut read, mut write) =
                tokio::io::split(TokioIo::new(hyper::upgrade::on(request).await.unwrap()));
            tokio::io::copy(&mut read, &mut write).await
        });
        Response::builder()
            .status(101)
            .header("upgrade", "echo")
            .header("connection", "upgrade")
            .body(Body::empty())
            .unwrap()
    };
    let echo = async |request: Request| request.into_body();
    host(Router::new().route("/switch", get(switch)).route("/echo", any(echo)).fallback(describe))
        .await
}

/// Sends `text`, and reads until `expected` has come.
async fn exchange(socket: &mut TcpStream, text: &str, expected: &str) -> String {
    socket.write_all(text.as_bytes()).await.unwrap();
    let mut seen = Vec::new();
    while !String::from_utf8_lossy(&seen).contains(expected) {
        let read = tokio::time::timeout(secs(10), socket.read_buf(&mut seen)).await;
        assert!(
            matches!(read, Ok(Ok(1..))),
            "no {expected:?} in {}",
            String::from_utf8_lossy(&seen)
        );
    }
    String::from_utf8(seen).unwrap()
}

async fn ask(address: SocketAddr, text: &str, expected: &str) -> String {
    exchange(&mut TcpStream::connect(address).await.unwrap(), text, expected).await
}

#[tokio::test]
async fn forwards_the_target_and_body_and_only_end_to_end_headers() {
    let (_, address) = gateway("", upstream().await).await;
    let request = "GET //a%2Fb?q=1 HTTP/1.1\r\nhost: shop\r\nconnection: x-secret, te\r\nx-secret: 1\r\n\
                   te: gzip, trailers\r\n\
                   x-forwarded-for: 192.0.2.1\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
    let seen = ask(address, request, r#"Ok(b"hi")"#).await;
    assert!(seen.contains("//a%2Fb?q=1 ") && seen.contains(r#""host": "shop""#), "{seen}");
    assert!(seen.contains(r#""192.0.2.1, 127.0.0.1""#) && !seen.contains("x-secret"), "{seen}");
    assert!(seen.contains(r#""te": "trailers""#) && !seen.contains("gzip"), "{seen}");
}

#[tokio::test]
async fn an_http2_caller_keeps_its_host_and_its_cookies() {
    let (_, address) = gateway("", upstream().await).await;
    let client = Client::builder(TokioExecutor::new()).http2_only(true).build_http();
    let request = Request::get(format!("http://{address}/"));
    let request = request.header("cookie", "a=1").header("cookie", "b=2").body(Body::empty());
    let body = client.request(request.unwrap()).await.unwrap().into_body();
    let seen = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
    assert!(seen.contains(&format!(r#""host": "{address}""#)), "{seen}");
    assert!(seen.contains(r#""cookie": "a=1; b=2""#), "{seen}");
}

#[tokio::test]
async fn an_http2_caller_that_stops_reading_gives_its_place_back_and_sees_the_cut() {
    let endless = async || {
        let chunk = Ok::<_, std::convert::Infallible>(vec![0; 16 << 10]);
        Body::from_stream(futures_util::stream::repeat(chunk))
    };
    let wall = Seawall::from_toml("server.it.bulkhead.limit = 1").unwrap();
    let address = host(Router::new().fallback(endless).layer(wall.server("it"))).await;
    let in_flight = || wall.server("it").resource().snapshot().gauge("bulkhead", "in_flight");
    let mut client = Client::builder(TokioExecutor::new());
    let client = client.http2_only(true).http2_initial_stream_window_size(1).build_http::<Body>();
    let unread = client.get(format!("http://{address}/").parse().unwrap()).await.unwrap();
    assert_eq!(in_flight(), Some(1.0));

    tokio::time::pause();
    // In steps, so that the connection answers its pings.
    for _ in 0..700 {
        tokio::time::sleep(secs(1) / 10).await;
    }
    assert_eq!(in_flight(), Some(0.0));
    tokio::time::resume();
    assert!(unread.into_body().collect().await.is_err());
}

#[test]
fn no_target_leaves_the_upstreams_path() {
    let locate = |upstream: &str, target: &str| {
        upstream.parse::<Upstream>().unwrap().locate(&target.parse().unwrap())
    };
    assert_eq!(locate("http://a/v1/", "/b..c?d=/../").unwrap(), "http://a/v1/b..c?d=/../");
    for target in ["/../b", "/b/%2E./..", "/..%2Fb", r"/..\b", "/..;/b", "/..%00/b", "/..%20/b"] {
        assert_eq!(locate("http://a/v1", target), None, "{target}");
        assert_eq!(locate("http://a", target).unwrap().path(), target);
    }
    assert_eq!(locate("http://a", "*"), None);
}

#[tokio::test]
async fn a_message_is_passed_on_whole_or_refused() {
    let get = "GET / HTTP/1.1\r\nhost: a\r\n\r\n";
    let coded = "PUT / HTTP/1.1\r\nhost: a\r\ntransfer-encoding: gzip, chunked\r\n\r\n0\r\n\r\n";
    let h2c = "GET / HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: h2c\r\n\r\n";
    for (request, answer, expected) in [
        (get, "200 OK\r\ncontent-length: 2\r\ntransfer-encoding: chunked", "whole"),
        (get, "200 OK\r\ntransfer-encoding: gzip, chunked", "HTTP/1.1 502"),
        (coded, "200 OK\r\ntransfer-encoding: chunked", "HTTP/1.1 501"),
        (h2c, "101 Switching\r\nconnection: upgrade\r\nupgrade: h2c", "HTTP/1.1 502"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (_, address) = gateway("", listener.local_addr().unwrap()).await;
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            exchange(&mut socket, "", "\r\n\r\n").await;
            let answer = format!("HTTP/1.1 {answer}\r\n\r\n5\r\nwhole\r\n0\r\n\r\n");
            socket.write_all(answer.as_bytes()).await
        });
        ask(address, request, expected).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_brings_no_request_is_closed() {
    let address = host(Router::new()).await;
    for text in ["", "P", "GET / HTTP/1.1\r\nhost:", "GET / HTTP/1.1\r\nhost: a\r\n\r\nGET"] {
        let mut socket = TcpStream::connect(address).await.unwrap();
        socket.write_all(text.as_bytes()).await.unwrap();
        // In steps, as paused time leaps to the next timer without waiting for a socket.
        let mut seconds = 0;
        while tokio::time::timeout(secs(1), socket.read_to_end(&mut Vec::new())).await.is_err() {
            seconds += 1;
            assert!(seconds < 60, "still open after {text:?}");
        }
    }
}

#[tokio::test]
async fn streams_both_ways_and_tunnels_upgrades() {
    let (_, address) = gateway("", upstream().await).await;
    let mut socket = TcpStream::connect(address).await.unwrap();
    exchange(
        &mut socket,
        "PUT /echo HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\n3\r\none\r\n",
        "one",
    )
    .await;
    exchange(&mut socket, "3\r\ntwo\r\n", "two").await;

    let mut socket = TcpStream::connect(address).await.unwrap();
    exchange(
        &mut socket,
        "GET /switch HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n",
        "101",
    )
    .await;
    exchange(&mut socket, "ping", "ping").await;
}

#[tokio::test]
async fn a_dead_upstream_gets_502_and_then_503_from_the_breaker() {
    let refusing = TcpSocket::new_v4().unwrap();
    refusing.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let rules = r#"client.upstream.breaker.open_for = "1min""#;
    let (_, address) = gateway(rules, refusing.local_addr().unwrap()).await;
    for _ in 0..5 {
        ask(address, "POST / HTTP/1.1\r\nhost: a\r\n\r\n", "HTTP/1.1 502").await;
    }
    assert!(
        ask(address, "GET / HTTP/1.1\r\nhost: a\r\n\r\n", "}").await.contains("retry-after: 60")
    );
}

#[tokio::test]
async fn callers_that_stall_abort_or_announce_no_time_do_not_open_the_breaker() {
    let rules = "[client.upstream]\ntimeout = { attempt = '5s', stall = '50ms' }\nbreaker.consecutive_failures = 1";
    let (wall, address) = gateway(rules, upstream().await).await;
    let half_sent = "POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 10\r\n\r\nhalf";
    for _ in 0..5 {
        TcpStream::connect(address).await.unwrap().write_all(half_sent.as_bytes()).await.unwrap();
        ask(address, half_sent, "HTTP/1.1 408").await;
        ask(
            address,
            &half_sent.replace("host: a", "host: a\r\nx-request-timeout-ms: 5"),
            "HTTP/1.1 504",
        )
        .await;
        ask(address, "PUT / HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\nnot a chunk\r\n", "HTTP/1.1 ").await;
    }
    assert_eq!(wall.client("upstream").resource().status().health, Health::Healthy);
}

#[tokio::test]
async fn follows_its_rules_file_and_serves_its_dashboard() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rules.yaml");
    std::fs::write(&file, "server: { gateway: { shed: true } }").unwrap();
    let (upstream, path) = (format!("--upstream=http://{}", upstream().await), file.display());
    let words =
        ["gateway", "--listen=127.0.0.1:0", "--admin=0", &upstream, &format!("--rules={path}")];
    let (said, mut lines) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(crate::run(clap::Parser::parse_from(words), move |line| said.send(line).unwrap()));
    let mut url = async || lines.recv().await.unwrap().rsplit(' ').next().unwrap().to_owned();
    let (gateway, dashboard) = (url().await, url().await);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let status = async |url: &str| client.get(url).send().await.unwrap().status().as_u16();
    assert_eq!([status(&gateway).await, status(&dashboard).await], [200, 401]);

    std::fs::write(&file, "server: { gateway: { access: { deny: 127.0.0.1 } } }").unwrap();
    let is_denied = async { while status(&gateway).await != 403 {} };
    tokio::time::timeout(secs(20), is_denied).await.unwrap();
}

#[tokio::test]
async fn a_gateway_that_is_to_stop_finishes_what_it_has_accepted_and_takes_no_more() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, upstream) = (listener.local_addr().unwrap(), upstream().await);
    let app = proxy::app(&Seawall::new(), format!("http://{upstream}").parse().unwrap());
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let serving = tokio::spawn(callers::serve(listener, app, stopped));
    let mut idle = TcpStream::connect(address).await.unwrap();
    let mut busy = TcpStream::connect(address).await.unwrap();
    exchange(&mut idle, "GET / HTTP/1.1\r\nhost: a\r\n\r\n", "Ok(b").await;
    let head = "POST /echo HTTP/1.1\r\nhost: a\r\ncontent-length: 10\r\n\r\nfirst";
    exchange(&mut busy, head, "first").await;

    drop(stop);
    idle.read_to_end(&mut Vec::new()).await.unwrap();
    assert!(TcpStream::connect(address).await.is_err());
    assert!(!serving.is_finished());
    exchange(&mut busy, "later", "later").await;
    tokio::time::timeout(secs(10), serving).await.unwrap().unwrap();
}
