//! tonic servers and clients, over real sockets.

use futures_util::stream::{self, StreamExt};
use seawall::{Rejection, context};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus};

use crate::echo::parrot;
use crate::echo::proto::Text;
use crate::echo::proto::echo_client::EchoClient;
use crate::support::*;

async fn say(call: usize, asked: Text) -> Result<Text, Status> {
    match asked.text.as_str() {
        "hang" => std::future::pending().await,
        "flaky" if call % 2 == 1 => Err(Status::unavailable("flaky")),
        "time" => Ok(text(&context::time_left().unwrap().as_millis().to_string())),
        _ => Ok(asked),
    }
}

fn text(text: &str) -> Text {
    Text { text: text.into() }
}

async fn serve(wall: &Seawall) -> (String, Log) {
    let ((listener, url), log) = (listen().await, Log::default());
    let seen = log.clone();
    let echo = parrot(move |it| say(seen.add(it.metadata().as_ref()), it.into_inner()));
    let server = Server::builder()
        .layer(wall.server("it"))
        .add_service(echo)
        .add_service(wall.grpc_health().serving("test.Echo").into_service());
    tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))));
    (url, log)
}

fn protected(client: &seawall::Client, url: &str) -> EchoClient<ClientService<Channel>> {
    EchoClient::new(client.layer(channel(url)))
}

#[tokio::test]
async fn a_full_server_answers_unavailable_and_its_connections_stay_usable() {
    let wall = wall("server.it.bulkhead = { limit = 1, queue = 0 }");
    let (url, log) = serve(&wall).await;
    let [mut same, mut other] = [(); 2].map(|()| EchoClient::new(channel(&url)));
    let mut holder = same.clone();
    let held = tokio::spawn(async move { holder.say(text("hang")).await });
    until(|| log.calls() == 1).await;
    for client in [&mut same, &mut other] {
        assert_eq!(client.say(text("hi")).await.unwrap_err().code(), Code::Unavailable);
    }
    held.abort();
    until(|| in_flight(wall.server("it").resource()) == 0.0).await;
    for client in [&mut same, &mut other] {
        client.say(text("hi")).await.unwrap();
    }
}

#[tokio::test]
async fn a_limit_by_ip_finds_tonics_peer_and_answers_with_pushback() {
    let wall = wall("server.it.rate_limit = { rate = '1/h', key = 'ip' }");
    let mut client = EchoClient::new(channel(&serve(&wall).await.0));
    client.say(text("hi")).await.unwrap();
    let status = client.say(text("hi")).await.unwrap_err();
    assert_eq!(status.code(), Code::ResourceExhausted);
    let pushback = status.metadata().get("grpc-retry-pushback-ms").unwrap().to_str().unwrap();
    assert!((3_500_000..=3_600_000).contains(&pushback.parse().unwrap()));
    assert_eq!(wall.server("it").resource().snapshot().count("rate_limit", Event::KeyMissing), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_always_answers_deadline_exceeded_whoever_set_the_limit() {
    // A bare HTTP/2 client, which has no timer of its own, shows what the server sent.
    let client = hyper_client().http2_only(true).build_http();
    for (rules, header) in [("server.it.timeout.total = '50ms'", "1H"), ("", "50m"), ("", "3m")] {
        let (url, _) = serve(&wall(rules)).await;
        let call = |_| {
            let request = Request::post(format!("{url}/test.Echo/Say"))
                .header(GRPC.0, GRPC.1)
                .header("grpc-timeout", header);
            client.request(request.body(Body::from(&b"\0\0\0\0\x06\x0a\x04hang"[..])).unwrap())
        };
        for response in futures_util::future::join_all((0..100).map(call)).await {
            assert_eq!(response.unwrap().headers()["grpc-status"], "4");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_always_reports_its_deadline_as_deadline_exceeded() {
    let (url, _) = serve(&Seawall::new()).await;
    let client = wall("client.it = { timeout.total = '50ms', breaker = false }").client("it");
    let echo = protected(&client, &url);
    let call = |_| {
        let mut echo = echo.clone();
        tokio::spawn(async move { echo.say(text("hang")).await })
    };
    for result in futures_util::future::join_all((0..100).map(call)).await {
        let status = result.unwrap().unwrap_err();
        assert_eq!(status.code(), Code::DeadlineExceeded, "{status:?}");
        assert_eq!(seawall::find::<Rejection>(&status).unwrap().kind(), RejectionKind::Deadline);
    }
}

#[tokio::test]
async fn a_deadline_reaches_the_handler_on_the_other_side() {
    let mut echo = protected(&Seawall::new().client("it"), &serve(&Seawall::new()).await.0);
    let left = context::within(secs(30), echo.say(text("time"))).await.unwrap().into_inner().text;
    assert!((20_000..30_000).contains(&left.parse::<u32>().unwrap()));
}

#[tokio::test]
async fn a_channel_retries_a_declared_method_or_one_that_never_connected() {
    let (url, log) = serve(&Seawall::new()).await;
    let client = Seawall::new().client("it");
    let mut declared = protected(&client.clone().idempotent(["/test.Echo/Say"]), &url);
    assert_eq!(declared.say(text("flaky")).await.unwrap().into_inner().text, "flaky");
    assert_eq!(
        protected(&client, &url).say(text("flaky")).await.unwrap_err().code(),
        Code::Unavailable
    );
    assert_eq!(log.values("grpc-previous-rpc-attempts"), ["", "1", ""]);

    let (_socket, dead) = dead_port();
    let (result, report) = seawall::report(protected(&client, &dead).say(text("hi"))).await;
    assert_eq!((result.unwrap_err().code(), report.attempts), (Code::Unavailable, 2));

    client.breaker().unwrap().force_open();
    let status = declared.say(text("hi")).await.unwrap_err();
    assert_eq!(status.code(), Code::Unavailable);
    assert_eq!(seawall::find::<Rejection>(&status).unwrap().kind(), RejectionKind::BreakerOpen);
}

#[tokio::test]
async fn a_two_way_stream_flows_and_a_total_ends_it_with_deadline_exceeded() {
    let (url, _) = serve(&Seawall::new()).await;
    let client = wall("client.it = { timeout.total = '1s', idempotent = '*' }").client("it");
    let talk = stream::iter([text("one"), text("two")]).chain(stream::pending());
    let mut replies = protected(&client, &url).chat(talk).await.unwrap().into_inner();
    for expected in ["one", "two"] {
        assert_eq!(replies.message().await.unwrap().unwrap().text, expected);
    }
    assert_eq!(replies.message().await.unwrap_err().code(), Code::DeadlineExceeded);
}

#[tokio::test]
async fn the_health_service_follows_readiness() {
    let wall = Seawall::new();
    let database = wall.client("database").critical();
    let mut health = HealthClient::new(channel(&serve(&wall).await.0));
    let about = |service: &str| HealthCheckRequest { service: service.into() };
    assert_eq!(health.check(about("nope")).await.unwrap_err().code(), Code::NotFound);
    let mut unknown = health.watch(about("nope")).await.unwrap().into_inner();
    assert_eq!(unknown.message().await.unwrap().unwrap().status(), ServingStatus::ServiceUnknown);

    let mut updates = health.watch(about("")).await.unwrap().into_inner();
    let mut next = async || updates.message().await.unwrap().unwrap().status();
    assert_eq!(next().await, ServingStatus::Serving);
    database.breaker().unwrap().force_open();
    assert_eq!(next().await, ServingStatus::NotServing);
    for name in ["", "test.Echo", "database"] {
        assert_eq!(
            health.check(about(name)).await.unwrap().into_inner().status(),
            ServingStatus::NotServing
        );
    }
    database.breaker().unwrap().reset();
    assert_eq!(next().await, ServingStatus::Serving);
}
