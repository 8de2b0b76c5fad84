//! A guard turns requests away while the user's own health check says that a dependency is down.

use std::time::Duration;

use axum::Router;
use axum::routing::post;
use http::Request;
use seawall::{BoxError, Seawall, Status};
use tower::ServiceExt;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let wall = Seawall::new();
    let app = Router::new().route("/pay", post("paid").route_layer(wall.guard(["ledger"])));

    let mut changes = wall.registry().subscribe();
    let mut results = [Status::down("no primary"), Status::healthy()].into_iter();
    let _check = wall.registry().resource("ledger").check(Duration::from_millis(200), move || {
        std::future::ready(results.next().unwrap_or_default())
    });

    for _ in 0..2 {
        let health = changes.next().await.status.health;
        let response = app.clone().oneshot(Request::post("/pay").body(String::new())?).await?;
        println!("the ledger is {}: {}", health.name(), response.status());
    }
    Ok(())
}
