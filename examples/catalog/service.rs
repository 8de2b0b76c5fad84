//! The catalog service. It needs metadata and stock, and does without personalization if it must.

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use seawall::{BoxError, ClientService, Seawall};
use tonic::transport::Channel;
use tower::ServiceExt;

use crate::shop::LevelsRequest;
use crate::shop::stock_client::StockClient;
use crate::{Item, Page, Urls};

#[derive(Clone)]
struct Catalog {
    urls: Urls,
    metadata: seawall::reqwest::Client,
    stock: StockClient<ClientService<Channel>>,
    personalization: ClientService<Client<HttpConnector, Empty<Bytes>>>,
}

pub(crate) fn app(wall: &Seawall, urls: Urls) -> Result<Router, BoxError> {
    let channel = Channel::from_shared(urls.stock.clone())?.connect_lazy();
    let hyper = Client::builder(TokioExecutor::new()).build_http();
    let default_order = Response::new("[]");

    let state = Catalog {
        urls,
        metadata: wall.client("metadata").reqwest(reqwest::Client::builder().no_proxy().build()?),
        stock: StockClient::new(wall.client("stock").layer(channel)),
        personalization: wall.client("personalization").fallback(default_order).layer(hyper),
    };
    Ok(Router::new()
        .route("/catalog", get(catalog).route_layer(wall.guard(["metadata", "stock"])))
        .merge(wall.health().router())
        .layer(wall.server("catalog"))
        .with_state(state))
}

async fn catalog(State(mut state): State<Catalog>) -> Result<Json<Page>, seawall::Error> {
    let metadata = state.metadata.get(&state.urls.metadata).send().await?;
    let items: Vec<Item> = metadata.error_for_status()?.json().await?;

    let ids = items.iter().map(|item| item.id).collect();
    let levels = state.stock.levels(LevelsRequest { ids }).await?.into_inner();

    // The fallback covers a failed call. Nor must a 404 or a garbled answer cost the page.
    let favourites = favourites(state).await.unwrap_or_default();
    Ok(Json(Page::new(items, &levels.in_stock, &favourites)))
}

async fn favourites(state: Catalog) -> Result<Vec<u32>, BoxError> {
    let request = Request::get(state.urls.personalization).body(Empty::new())?;
    let body = state.personalization.oneshot(request).await?.into_body();
    Ok(serde_json::from_slice(&Limited::new(body, 64 << 10).collect().await?.to_bytes())?)
}
