//! The same service without Seawall, to compare with.

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use seawall::BoxError;
use tonic::transport::Channel;

use crate::shop::LevelsRequest;
use crate::shop::stock_client::StockClient;
use crate::{Item, Page, Urls};

type Clients = (Urls, reqwest::Client, StockClient<Channel>);

pub(super) fn app(urls: Urls) -> Result<Router, BoxError> {
    let stock = StockClient::new(Channel::from_shared(urls.stock.clone())?.connect_lazy());
    let catalog = async |State(clients)| {
        page(clients).await.map(Json).or(Err(StatusCode::INTERNAL_SERVER_ERROR))
    };
    let http = reqwest::Client::builder().no_proxy().build()?;
    Ok(Router::new().route("/catalog", get(catalog)).with_state((urls, http, stock)))
}

async fn page((urls, http, mut stock): Clients) -> Result<Page, BoxError> {
    let items: Vec<Item> = http.get(urls.metadata).send().await?.error_for_status()?.json().await?;
    let ids = items.iter().map(|item| item.id).collect();
    let levels = stock.levels(LevelsRequest { ids }).await?.into_inner();
    let favourites: Vec<u32> = http.get(urls.personalization).send().await?.json().await?;
    Ok(Page::new(items, &levels.in_stock, &favourites))
}
