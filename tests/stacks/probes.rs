//! Probes of HTTP and gRPC servers, over real sockets.

use seawall::Status;
use seawall::http::probes;

use crate::support::*;

#[tokio::test]
async fn an_http_probe_closes_the_breaker_and_no_request_is_its_trial() {
    let (upstream, log) = (wall(""), Log::default());
    let (database, seen) = (upstream.client("db").critical(), log.clone());
    let items = async move |headers: HeaderMap| match seen.add(&headers) {
        ..=10 => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::OK,
    };
    let url = host(Router::new().route("/", get(items)).merge(upstream.health().router())).await;

    let rules = "[client.it]\nbreaker.open_for = '1ms'\nprobe = { interval = '5ms', ramp = '0s' }";
    let client = wall(rules).client("it");
    let transport = hyper_client().build_http::<Body>();
    let (mut service, ready) = (client.layer(transport.clone()), format!("{url}/readyz"));
    let _probing = client.probe(move || probes::http(transport.clone(), ready.parse().unwrap()));
    until(|| count(&client, "probe", Event::Success) > 0).await;
    database.resource().set_override(Status::down("test"), None);
    for _ in 0..10 {
        service.call(get_path(&url)).await.unwrap();
    }
    until(|| count(&client, "probe", Event::Failure) >= 3).await;
    assert_eq!(rejected_as(&service.call(get_path(&url)).await), Some(RejectionKind::BreakerOpen));

    database.resource().clear_override();
    until(|| client.resource().status().health == Health::Healthy).await;
    assert_eq!(
        (log.calls(), service.call(get_path(&url)).await.unwrap().status()),
        (10, StatusCode::OK)
    );
}

#[tokio::test]
async fn a_grpc_check_passes_only_while_the_service_is_serving() {
    let (upstream, (listener, url)) = (wall(""), listen().await);
    let server =
        tonic::transport::Server::builder().add_service(upstream.grpc_health().into_service());
    tokio::spawn(server.serve_with_incoming(tonic::transport::server::TcpIncoming::from(listener)));
    let channel = channel(&url);

    probes::grpc(channel.clone(), "").await.unwrap();
    probes::grpc(channel.clone(), "no.Such").await.unwrap_err();
    upstream.client("db").critical().breaker().unwrap().force_open();
    assert_eq!(probes::grpc(channel, "").await.unwrap_err().to_string(), "NOT_SERVING");
}
