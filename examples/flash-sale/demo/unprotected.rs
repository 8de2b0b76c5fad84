//! The same shop without Seawall. Its stock is in memory too, but orders go straight to the database.

use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use seawall::BoxError;
use tokio::time::{Instant, sleep_until};

use crate::database::{Database, REPORT_PAGES};
use crate::routes;
use crate::stock::Stock;

pub(super) async fn open(database: Database) -> Result<Router, BoxError> {
    let store = database.clone();
    let stock = Stock::new(database.orders().await?, move |order| {
        let store = store.clone();
        Box::pin(async move { store.save(order).await })
    });
    tokio::spawn(report_each_second(database.clone()));

    let checkout = Router::new().route("/buy/{buyer}", post(routes::buy)).with_state(stock);
    let browsing = Router::new()
        .route("/items/{id}", get(routes::item))
        .route("/items/{id}/recommendations", get(routes::recommendations))
        .route("/items/{id}/comments", post(routes::comment))
        .route("/search/{word}", get(routes::search))
        .with_state(database);
    Ok(checkout.merge(browsing))
}

async fn report_each_second(database: Database) -> Result<(), BoxError> {
    loop {
        let next = Instant::now() + Duration::from_secs(1);
        for page in 0..REPORT_PAGES {
            database.report(page).await?;
        }
        sleep_until(next).await;
    }
}
