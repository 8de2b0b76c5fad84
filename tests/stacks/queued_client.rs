//! A write-behind queue in front of a whole client stack.

use std::sync::Arc;

use http::{Request, Response};
use parking_lot::Mutex;
use seawall::http::HttpWrites;
use seawall::write_behind::{FileStore, WriteBehind};
use seawall::{Health, Seawall};
use seawall_testkit::secs;
use tokio::time::{Instant, sleep};
use tower::{ServiceExt, service_fn};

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
