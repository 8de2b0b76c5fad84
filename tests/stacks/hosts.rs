//! axum and hyper, over real sockets.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::future::join_all;
use http_body_util::{Empty, Full};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::sync::watch;

use crate::support::*;

#[tokio::test]
async fn one_layer_is_one_limit_however_axum_applies_it() {
    let limits = [
        ("bulkhead = { limit = 2, queue = 0 }", 2, 503),
        ("rate_limit = { rate = '5/min', key = 'ip' }", 5, 429),
    ];
    for ((rule, admitted, refusal), layering) in
        limits.iter().flat_map(|&it| (0..6).map(move |n| (it, n)))
    {
        let layer = wall(&format!("[server.it]\n{rule}")).server("it");
        let (log, (release, released)) = (Log::default(), watch::channel(false));
        let entered = log.clone();
        let handler = get(async move |headers: HeaderMap| {
            entered.add(&headers);
            released.clone().wait_for(|&released| released).await.unwrap();
        });
        let routes = |handler: axum::routing::MethodRouter| {
            Router::new().route("/a", handler.clone()).route("/b", handler)
        };
        let app = match layering % 3 {
            0 => routes(handler).layer(layer.clone()),
            1 => routes(handler).route_layer(layer.clone()),
            _ => routes(handler.layer(layer.clone())),
        };
        let url = host(if layering < 3 { app } else { app.with_state(()) }).await;

        let call = |path| tokio::spawn(http().get(format!("{url}/{path}")).send());
        let calls = ["a", "b"].repeat(5).into_iter().map(call).collect::<Vec<_>>();
        until(|| log.calls() + calls.iter().filter(|call| call.is_finished()).count() == 10).await;
        release.send_replace(true);
        let statuses: Vec<_> =
            join_all(calls).await.into_iter().map(|it| it.unwrap().unwrap().status()).collect();
        assert_eq!(
            (log.calls(), statuses.iter().filter(|&&it| it == refusal).count()),
            (admitted, 10 - admitted)
        );
    }
}

#[tokio::test]
async fn a_permit_lasts_through_a_download_until_its_caller_leaves() {
    let layer = wall("server.it.bulkhead = { limit = 1, queue = 0 }").server("it");
    let url =
        host(Router::new().fallback(async || body([Data("start"), Hang])).layer(layer.clone()))
            .await;
    let download = http().get(&url).send().await.unwrap();
    assert_eq!(http().get(&url).send().await.unwrap().status(), 503);
    drop(download);
    until(|| in_flight(layer.resource()) == 0.0).await;
}

/// A plain hyper server, for HTTP/1 and HTTP/2, behind `server.it`.
async fn hyper_server<F>(
    rules: &str,
    handler: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> String
where
    F: Future<Output = Reply> + Send + 'static,
{
    let service = wall(rules).server("it").layer(tower::service_fn(handler));
    let (listener, url) = listen().await;
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            let service = TowerToHyperService::new(service.clone());
            tokio::spawn(async move {
                auto::Builder::new(TokioExecutor::new())
                    .serve_connection(TokioIo::new(socket), service)
                    .await
            });
        }
    });
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn every_wrapper_passes_message_and_trailers_over_http2() {
    let rules = "[server.it]\ntimeout.total = '1min'\nbulkhead.limit = 500\n\
                 [client.it]\ntimeout = { total = '1min', stall = '1min' }\nbulkhead.limit = 500\nidempotent = '*'";
    let url = hyper_server(rules, async |_| {
        let maybe_wait = || fastrand::bool().then_some(Wait(ms(1)));
        let steps =
            [maybe_wait(), Some(Data("hello")), maybe_wait(), Some(Trailer("grpc-status", "0"))];
        reply(200, &[GRPC], body(steps.into_iter().flatten()))
    })
    .await;
    let client = wall(rules).client("it").fallback(Response::new(""));
    let mut service = client.layer(hyper_client().http2_only(true).build_http());
    for _ in 0..20 {
        let request =
            || Request::post(&url).header(GRPC.0, GRPC.1).body(Full::<Bytes>::from("ask")).unwrap();
        for response in join_all((0..50).map(|_| service.call(request()))).await {
            let (mut body, mut frames) = (response.unwrap().into_body(), Vec::new());
            while !http_body::Body::is_end_stream(&body)
                && let Some(frame) = body.frame().await
            {
                frames.push(frame.unwrap());
            }
            assert_eq!(frames[0].data_ref().unwrap(), "hello");
            assert_eq!(frames.last().unwrap().trailers_ref().unwrap()["grpc-status"], "0");
        }
    }
    assert_eq!(
        (count(&client, "breaker", Event::Success), in_flight(client.resource())),
        (1000, 0.0)
    );
}

#[tokio::test]
async fn a_hyper_proxy_replays_a_boxed_incoming_body_and_passes_rejections_up() {
    let log = Log::default();
    let seen = log.clone();
    let upstream = host(Router::new().fallback(async move |headers: HeaderMap, text: String| {
        (if seen.add(&headers) == 1 { StatusCode::BAD_GATEWAY } else { StatusCode::OK }, text)
    }))
    .await;
    let client = Seawall::new().client("upstream");
    let service = client.layer(hyper_client().build_http());
    let proxy = hyper_server("", move |mut request| {
        *request.uri_mut() = upstream.parse().unwrap();
        let response = service.clone().oneshot(request.map(BodyExt::boxed));
        async { Ok(response.await?.map(Body::new)) }
    })
    .await;

    let response = http()
        .put(&proxy)
        .header("x-request-timeout-ms", "9000")
        .body("payload")
        .send()
        .await
        .unwrap();
    assert_eq!(response.text().await.unwrap(), "payload");
    let stamps: Vec<u32> =
        log.values("x-request-timeout-ms").iter().map(|it| it.parse().unwrap()).collect();
    assert!(stamps[1] < stamps[0] && stamps[0] < 9000, "{stamps:?}");

    client.breaker().unwrap().force_open();
    assert_eq!(http().get(&proxy).send().await.unwrap().status(), 503);
}

#[tokio::test]
async fn a_post_that_could_not_connect_is_retried_with_every_body_type() {
    async fn attempts<B>(body: B) -> u32
    where
        B: seawall::http::body::RequestBody<Error: Into<BoxError>> + Send + 'static,
    {
        let (_socket, url) = dead_port();
        let service = Seawall::new().client("it").layer(hyper_client().build_http());
        seawall::report(service.oneshot(Request::post(url).body(body).unwrap())).await.1.attempts
    }
    let full = || Full::<Bytes>::from("x");
    assert_eq!(attempts(full()).await, 2);
    assert_eq!(attempts(Empty::new()).await, 2);
    assert_eq!(attempts(String::from("x")).await, 2);
    assert_eq!(
        attempts::<http_body_util::combinators::BoxBody<_, Infallible>>(full().boxed()).await,
        2
    );
    assert_eq!(attempts(full().boxed_unsync()).await, 2);
    assert_eq!(attempts(Body::from("x")).await, 2);
}
