//! Reading requests, with errors in the API's own form.

use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use bytes::Bytes;
use seawall_core::{Resource, Side};
use seawall_sources::blocking;
use seawall_stack::Seawall;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Answer, ApiError};

/// A JSON body. Its content type does not matter, as no other page can send the token.
pub(super) struct Body<T>(pub(super) T);

impl<T: DeserializeOwned + Send + 'static, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Answer<Body<T>> {
        let bytes = Bytes::from_request(request, state).await.map_err(|it| match it.status() {
            StatusCode::PAYLOAD_TOO_LARGE => ApiError::too_large(),
            _ => ApiError::bad_request(it),
        })?;
        blocking(move || serde_json::from_slice(&bytes))
            .await
            .map(Body)
            .map_err(ApiError::bad_request)
    }
}

/// The query.
pub(super) struct Asked<T>(pub(super) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Asked<T>> {
        Query::try_from_uri(&parts.uri).map(|it| Asked(it.0)).map_err(ApiError::bad_request)
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SideName {
    #[default]
    Client,
    Server,
}

impl SideName {
    /// It only looks, as a name that came with a request must never be registered.
    pub(super) fn find(self, wall: &Seawall, name: &str) -> Answer<Resource> {
        let side = match self {
            SideName::Client => Side::Client,
            SideName::Server => Side::Server,
        };
        wall.registry().get(side, name).ok_or_else(|| ApiError::not_found(side.name(), name))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Which {
    #[serde(default)]
    pub(super) side: SideName,
    pub(super) name: String,
}
