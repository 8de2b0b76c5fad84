//! The shop with Seawall. Buying goes on whatever else must step down.

use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use seawall::defer::Job;
use seawall::{BoxError, Seawall};

use crate::database::{Database, Order, REPORT_PAGES};
use crate::routes;
use crate::stock::Stock;

pub(crate) async fn open(wall: &Seawall, database: Database) -> Result<Router, BoxError> {
    let queue = wall.write_behind("orders").await?;
    let store = database.clone();
    // Saving an order twice is harmless, so it needs neither an order key nor the idempotency key.
    let orders =
        queue.function(|_: &Order| None::<u32>, async move |order, _| store.save(order).await);

    // After a crash, the queue holds orders that were promised. They must be counted as sold.
    if queue.drained().await?.writes > 0 {
        return Err("some orders are parked, so the stock is not known".into());
    }
    let stock = Stock::new(database.orders().await?, move |order| {
        let orders = orders.clone();
        Box::pin(async move { orders.write(order).await.map(drop) })
    });

    let (report, source) = (Job::every("report", Duration::from_secs(1)), database.clone());
    wall.scheduler().add(report.switch("reports"), move |run| {
        let database = source.clone();
        async move {
            for page in 0..REPORT_PAGES {
                database.report(page).await?;
                run.checkpoint().await;
            }
            Ok(())
        }
    })?;

    let checkout = Router::new()
        .route("/buy/{buyer}", post(routes::buy))
        .layer(wall.server("checkout"))
        .with_state(stock);
    let browsing = Router::new()
        .route("/items/{id}", get(routes::item).route_layer(wall.cache("items")))
        .route("/items/{id}/recommendations", get(routes::recommendations))
        .route("/items/{id}/comments", post(routes::comment))
        .route("/search/{word}", get(routes::search))
        .layer(wall.server("browsing"))
        .with_state(database);
    Ok(checkout.merge(browsing))
}
