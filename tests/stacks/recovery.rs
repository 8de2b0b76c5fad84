//! Resetting a real Redis connection and a real tonic channel.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use futures_util::stream;
use seawall::reset::{Reset, ResetSettings};
use seawall::{Http, Plain};
use tonic::Status;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};

use crate::echo::parrot;
use crate::echo::proto::Text;
use crate::echo::proto::echo_client::EchoClient;
use crate::support::*;

fn reset() -> Reset {
    Reset::new("it", ResetSettings::default().backoff(ms(1))).unwrap()
}

/// Calls until `reset` has made so many `resets`, and then expects a hundred successes.
async fn heals(reset: &Reset, resets: u64, mut succeeds: impl AsyncFnMut(u32) -> bool) {
    let mut failures = 0;
    for call in 0.. {
        if reset.resets() == resets {
            break;
        }
        assert!(call < 10_000, "it was never reset");
        failures += u32::from(!succeeds(call).await);
        sleep(ms(1)).await;
    }
    assert!(failures > 10, "it was reset after only {failures} failures");
    for call in 0..100 {
        assert!(succeeds(call).await);
    }
    assert_eq!(reset.resets(), resets);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn an_erratic_or_killed_redis_connection_is_replaced() {
    let (server, reset) = (RedisServer::start(&[]), reset());
    let client = redis::Client::open(server.url()).unwrap();
    let redis = reset.connect(Plain::new(), move || {
        let client = client.clone();
        async move {
            let connection = client.get_multiplexed_async_connection().await?;
            Ok::<_, BoxError>(tower::service_fn(move |line: String| {
                let mut connection = connection.clone();
                async move { redis::Cmd::new().arg(words(&line)).exec_async(&mut connection).await }
            }))
        }
    });
    let run = |line: &str| redis.clone().oneshot(line.to_owned());
    let get = async |call| run(&format!("GET key{}", call % 7)).await.is_ok();

    // Somebody leaves the connection in another database, where one key in seven is no string.
    run("SELECT 1").await.unwrap();
    run("LPUSH key0 item").await.unwrap();
    heals(&reset, 1, get).await;
    until(|| !server.run::<String>("CLIENT LIST").contains(" db=1 ")).await;

    assert!(server.run::<u32>("CLIENT KILL TYPE normal") >= 1);
    heals(&reset, 2, get).await;
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[tokio::test]
async fn an_erratic_channel_is_replaced_while_a_stream_goes_on_over_the_old_one() {
    let ((listener, url), reset) = (listen().await, reset());
    // One call in seven fails on the first connection that the server sees.
    let (first, calls) = (OnceLock::new(), AtomicU32::new(0));
    let server =
        Server::builder().add_service(parrot(move |request| {
            let is_first = *first.get_or_init(|| request.remote_addr()) == request.remote_addr();
            let fails = is_first && calls.fetch_add(1, Relaxed).is_multiple_of(7);
            async move {
                if fails { Err(Status::unavailable("erratic")) } else { Ok(request.into_inner()) }
            }
        }));
    tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))));
    let endpoint = Endpoint::from_shared(url).unwrap();
    let mut client = EchoClient::new(reset.connect(Http::new(), move || {
        let endpoint = endpoint.clone();
        async move { endpoint.connect().await }
    }));

    let (lines, mut outbox) = tokio::sync::mpsc::unbounded_channel();
    let chat = client.chat(stream::poll_fn(move |cx| outbox.poll_recv(cx)));
    let mut echoes = chat.await.unwrap().into_inner();
    heals(&reset, 1, async |_| client.say(Text::default()).await.is_ok()).await;

    lines.send(Text { text: "still here".into() }).unwrap();
    assert_eq!(echoes.message().await.unwrap().unwrap().text, "still here");
}
