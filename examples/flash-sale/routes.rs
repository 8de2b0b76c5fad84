//! The handlers, which are the same with Seawall and without.

use axum::Json;
use axum::extract::{Path, State};
use http::StatusCode;
use seawall::Error;

use crate::database::Database;
use crate::stock::Stock;

pub(crate) async fn buy(
    State(stock): State<Stock>,
    Path(buyer): Path<u32>,
) -> Result<(StatusCode, String), Error> {
    Ok(match stock.buy(buyer).await? {
        Some(item) => (StatusCode::OK, item.to_string()),
        None => (StatusCode::GONE, "sold out".into()),
    })
}

pub(crate) async fn item(
    State(database): State<Database>,
    Path(id): Path<u32>,
) -> Result<Json<Vec<String>>, Error> {
    Ok(Json(database.item(id).await?))
}

pub(crate) async fn recommendations(
    State(database): State<Database>,
    Path(id): Path<u32>,
) -> Result<Json<Vec<String>>, Error> {
    Ok(Json(database.bought_with(id).await?))
}

pub(crate) async fn comment(
    State(database): State<Database>,
    Path(id): Path<u32>,
    text: String,
) -> Result<StatusCode, Error> {
    database.comment(id, text).await?;
    Ok(StatusCode::CREATED)
}

pub(crate) async fn search(
    State(database): State<Database>,
    Path(word): Path<String>,
) -> Result<Json<Vec<String>>, Error> {
    Ok(Json(database.search(word).await?))
}
