//! The JSON API.

mod actions;
mod edit;
mod input;
mod marks;
mod observe;
#[cfg(feature = "write-behind")]
mod parked;
mod rules;

use axum::extract::{DefaultBodyLimit, Request};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use seawall_stack::Seawall;
use seawall_stack::document::LARGEST;
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::monitor::{Reach, with_board};

const LARGEST_BODY: usize = 64 << 10;
/// How many marks or parked writes are listed.
const LONGEST_LIST: usize = 200;

pub(crate) fn routes() -> Router<Seawall> {
    // A document can be twice as long once it is escaped for JSON, and a merge takes two.
    let documents = |count: usize| DefaultBodyLimit::max(count * 2 * LARGEST);
    let routes = Router::new()
        .route("/status", get(observe::status))
        .route("/stream", get(observe::stream))
        .route("/resource", get(observe::resource))
        .route("/timeline", get(observe::timeline))
        .route("/switch", post(actions::switch))
        .route("/breaker", post(actions::breaker))
        .route("/job", post(actions::job))
        .route("/rules", get(rules::show).put(rules::save).route_layer(documents(1)))
        .route("/rules/check", post(rules::check).route_layer(documents(1)))
        .route("/rules/merge", post(rules::merge).route_layer(documents(2)))
        .route("/rules/change", get(rules::change))
        .route("/marks", get(marks::list))
        .route("/marks/clear", post(marks::clear));
    #[cfg(feature = "write-behind")]
    let routes =
        routes.route("/parked", get(parked::list)).route("/parked/replay", post(parked::replay));
    routes.route_layer(DefaultBodyLimit::max(LARGEST_BODY)).route_layer(from_fn(see_through))
}

/// Runs the handler as a task, so that hanging up cannot leave an action done but not recorded.
async fn see_through(request: Request, next: Next) -> Response {
    let response = tokio::spawn(next.run(request)).await;
    response.unwrap_or_else(|_| ApiError::unavailable("The request broke off").into_response())
}

/// Logs an action, and shows it and its effects to the viewers.
async fn record(wall: Seawall, action: String) {
    tracing::warn!(target: "seawall", action, "an operator acted");
    with_board(wall, |board, wall| {
        board.timeline.note_action(action);
        board.refresh(wall, Reach::Everything);
    })
    .await;
}

/// Records an action on `count` things, and answers it.
async fn done(wall: Seawall, verb: &str, count: usize, noun: &str, name: &str) -> Json<Value> {
    let message = format!("{verb} {count} {noun}{} of {name}", if count == 1 { "" } else { "s" });
    record(wall, message.clone()).await;
    Json(json!({ "count": count, "message": message }))
}
