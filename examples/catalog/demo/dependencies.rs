//! The catalog's three dependencies, as real servers on loopback.

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tonic::{Request, Response, Status};

use super::faults::{self, Fault};
use crate::Urls;
use crate::shop::stock_server::{Stock, StockServer};
use crate::shop::{LevelsReply, LevelsRequest};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Name {
    Metadata,
    Stock,
    Personalization,
}

impl Name {
    pub(super) const ALL: [Name; 3] = [Name::Metadata, Name::Stock, Name::Personalization];
}

struct Warehouse;

#[tonic::async_trait]
impl Stock for Warehouse {
    async fn levels(
        &self,
        request: Request<LevelsRequest>,
    ) -> Result<Response<LevelsReply>, Status> {
        let in_stock = request.into_inner().ids.into_iter().map(|id| (id, id * 7 % 10)).collect();
        Ok(Response::new(LevelsReply { in_stock }))
    }
}

#[derive(Clone)]
pub(super) struct Dependencies {
    pub(super) urls: Urls,
    faults: Arc<[watch::Sender<Fault>; 3]>,
}

impl Dependencies {
    pub(super) async fn start() -> std::io::Result<Dependencies> {
        let answer = |value: serde_json::Value| Router::new().route("/", get(Json(value)));
        let items = json!([{"id": 1, "name": "anchor"}, {"id": 2, "name": "buoy"}, {"id": 3, "name": "compass"}]);
        let warehouse = tonic::service::Routes::new(StockServer::new(Warehouse)).into_axum_router();

        let (metadata, a) = faults::host(answer(items)).await?;
        let (stock, b) = faults::host(warehouse).await?;
        let (personalization, c) = faults::host(answer(json!([3, 1]))).await?;
        Ok(Dependencies {
            urls: Urls { metadata, stock, personalization },
            faults: Arc::new([a, b, c]),
        })
    }

    pub(super) fn set(&self, name: Name, fault: Fault) {
        self.faults[name as usize].send_replace(fault);
    }
}
