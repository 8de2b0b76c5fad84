//! Checks of requests, on axum over a real socket and as tonic sees them.

use seawall::check::{Check, Invalid};
use seawall::http::{RequestCheck, RequestCheckSettings};
use seawall::{Size, find};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tower::ServiceBuilder;

use crate::support::*;

fn limit(bytes: u64) -> RequestCheck {
    RequestCheck::new("it", [RequestCheckSettings::default().max_body(Size(bytes))]).unwrap()
}

#[tokio::test]
async fn axum_answers_a_chunked_body_past_the_limit_with_413() {
    let layers = ServiceBuilder::new().layer(wall("").server("it")).layer(limit(8).layer());
    let url = host(Router::new().route("/", any(async |body: String| body)).layer(layers)).await;
    for (chunks, status) in [(2, "200"), (3, "413")] {
        let address = url.trim_start_matches("http://").trim_end_matches('/');
        let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
        let head = "POST / HTTP/1.1\r\nhost: it\r\ntransfer-encoding: chunked\r\n\r\n";
        let request = format!("{head}{}0\r\n\r\n", "4\r\nabcd\r\n".repeat(chunks));
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut line = [0; 12];
        socket.read_exact(&mut line).await.unwrap();
        assert_eq!(&line[9..], status.as_bytes());
    }
}

#[tokio::test]
async fn a_grpc_stream_that_outgrows_the_limit_after_the_head_ends_resource_exhausted() {
    let echo = ServiceBuilder::new()
        .layer(limit(8).layer())
        .service_fn(async |request: Request<_>| Ok::<_, BoxError>(request));
    let passed = echo.oneshot(request("POST", &[GRPC], body([Zeros(5), Zeros(5)]))).await.unwrap();
    let error = passed.into_body().collect().await.unwrap_err();
    assert_eq!(tonic::Status::from_error(error).code(), tonic::Code::ResourceExhausted);
}

#[test]
fn a_tonic_handler_passes_up_the_reasons() {
    let check = Check::new("it", Default::default(), |name: &str| {
        Invalid::unless(!name.is_empty(), "name", "is required")
    });
    let refused = check.unwrap().verify("").unwrap_err();
    let status = tonic::Status::from(seawall::http::Error::from(refused));
    assert_eq!(status.code(), tonic::Code::InvalidArgument);
    assert_eq!(status.message(), "the request is invalid; name: is required");
    assert_eq!(find::<seawall::Rejection>(&status).unwrap().kind(), RejectionKind::Invalid);
}

#[tokio::test]
async fn a_check_from_the_rules_also_stops_a_body_of_undeclared_length() {
    let wall = wall("check.api = { max_body = '4B', content_types = 'text/plain' }");
    let app = Router::new().route("/", any(async |text: String| text));
    let url = host(app.layer(wall.check("api")).layer(wall.server("api"))).await;
    let stream = || reqwest::Body::wrap(ScriptedBody::new([Data("abc"), Data("def")]));
    for (kind, body, expected) in [
        ("text/plain", "abc".into(), 200),
        ("text/html", "abc".into(), 415),
        ("text/plain", "abcdef".into(), 413),
        ("text/plain", stream(), 413),
    ] {
        let response =
            http().post(&url).header("content-type", kind).body::<reqwest::Body>(body).send().await;
        assert_eq!(response.unwrap().status(), expected);
    }
}
