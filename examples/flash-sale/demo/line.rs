//! A bounded number of connections to the shop.

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Response, request};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use seawall::BoxError;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use super::process::Process;

pub(super) const CONNECTIONS: usize = 256;

#[derive(Clone)]
pub(super) struct Line {
    client: Client<HttpConnector, Full<Bytes>>,
    free: Arc<Semaphore>,
    address: watch::Receiver<Option<SocketAddr>>,
}

/// The right to use one connection.
pub(super) struct Turn<'a> {
    line: &'a Line,
    address: SocketAddr,
    _connection: SemaphorePermit<'a>,
}

impl Line {
    pub(super) fn to(shop: &Process) -> Line {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Line {
            client: Client::builder(TokioExecutor::new()).build(connector),
            free: Arc::new(Semaphore::new(CONNECTIONS)),
            address: shop.address.subscribe(),
        }
    }

    /// Waits until a connection is free and the shop is up.
    pub(super) async fn turn(&self) -> Result<Turn<'_>, BoxError> {
        let _connection = self.free.acquire().await?;
        let address = self.address.clone().wait_for(Option::is_some).await?.expect("it is up");
        Ok(Turn { line: self, address, _connection })
    }
}

impl Turn<'_> {
    pub(super) async fn send(
        self,
        request: request::Builder,
        path: &str,
        body: &'static str,
    ) -> Result<Response<Bytes>, BoxError> {
        let request = request.uri(format!("http://{}{path}", self.address)).body(body.into())?;
        let (head, body) = self.line.client.request(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }
}
