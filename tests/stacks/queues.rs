//! Write-behind queues, as the rules open them and in front of a whole client stack.

use std::sync::Arc;

use parking_lot::Mutex;
use seawall::http::HttpWrites;
use seawall::write_behind::{FileStore, WriteBehind};
use tokio::time::Instant;
use tower::service_fn;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn writes_outlast_an_open_breaker_and_their_delivery_closes_it() {
    let (wall, directory, start) = (Seawall::new(), tempfile::tempdir().unwrap(), Instant::now());
    let applied = Arc::new(Mutex::new(Vec::new()));
    let log = applied.clone();
    let transport = service_fn(move |request: Request<String>| {
        std::future::ready(if start.elapsed() < secs(60) {
            Err(std::io::Error::from(std::io::ErrorKind::ConnectionRefused))
        } else {
            log.lock().push(request.into_body());
            Ok(Response::new("saved".to_string()))
        })
    });
    let store = FileStore::open(directory.path().join("queue")).unwrap();
    let queue =
        WriteBehind::open(wall.registry(), "carts", Default::default(), store).await.unwrap();
    let client = queue.wrap(HttpWrites::new(), wall.client("carts").layer(transport));

    let bodies: Vec<_> = (0..40).map(|number| number.to_string()).collect();
    for body in &bodies {
        let request = Request::put("http://carts.test/1").body(body.clone()).unwrap();
        assert_eq!(client.clone().oneshot(request).await.unwrap().status(), 202);
    }
    sleep(secs(59) - start.elapsed()).await;
    assert_ne!(wall.registry().resource("carts").status().health, Health::Healthy);
    assert_eq!(queue.drained().await.unwrap().writes, 0);
    assert_eq!(*applied.lock(), bodies);
    assert_eq!(wall.registry().resource("carts").status().health, Health::Healthy);
}

#[tokio::test]
async fn a_queue_opens_once_where_its_rules_say_and_follows_their_switch() {
    let folder = tempfile::tempdir().unwrap();
    let rules =
        "switch.db.mode = 'off'\nwrite_behind.orders = { switch = 'db', file = 'orders.queue' }";
    std::fs::write(folder.path().join("rules.toml"), rules).unwrap();
    let wall = Seawall::from_file(folder.path().join("rules.toml")).unwrap();
    let (queue, again) =
        tokio::try_join!(wall.write_behind("orders"), wall.write_behind("orders")).unwrap();
    queue.pause();
    let orders = queue.function(|_: &u32| None::<u32>, async |_, _| Ok::<_, BoxError>(()));
    orders.write(7).await.unwrap();
    assert_eq!(again.backlog().await.unwrap().writes, 1);
    assert!(folder.path().join("orders.queue").exists());

    let unplaced = wall.write_behind("other").await.unwrap_err().to_string();
    assert!(unplaced.starts_with("write_behind.other.file"), "{unplaced}");
    for (rule, named) in [
        ("write_behind.a.always = true", "write_behind.a.file"),
        ("write_behind.a.redis = true", "must say where Redis is"),
        ("write_behind.a = { file = 'a', attempts = 0 }", "write_behind.a.attempts"),
        ("write_behind.a = { file = 'a', allways = true }", "allways"),
        ("write_behind.a = { file = 'a', timeout = 5 }", "write_behind.a.timeout"),
    ] {
        assert_refused(rule, named);
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn two_services_share_the_queue_that_their_rules_keep_in_redis() {
    let redis = RedisServer::start(RedisServer::DURABLE);
    let rules = format!(
        "redis.url = '{}'\nwrite_behind.orders = {{ redis.lease = '1s', always = true }}",
        redis.url()
    );
    let accepting = wall(&rules).write_behind("orders").await.unwrap();
    accepting.pause();
    let orders = accepting.function(|_: &u32| None::<u32>, async |_, _| Ok::<_, BoxError>(()));
    assert!(orders.write(7).await.unwrap().is_queued());
    let other = wall(&rules).write_behind("orders").await.unwrap();
    assert_eq!(other.backlog().await.unwrap().writes, 1);
}
