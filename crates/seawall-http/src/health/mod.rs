//! Liveness and readiness over HTTP, and gRPC's health service.

#[cfg(feature = "tonic")]
mod grpc;

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use seawall_core::{Health, Registry};
use serde_json::{Value, json};
use tower_service::Service;

#[cfg(feature = "tonic")]
pub use grpc::GrpcHealth;

/// `/livez` and `/readyz`, as a service for any HTTP server.
///
/// No dependency makes the service dead, and only a critical one that is down makes it unready.
/// The readiness body lists the resources that are not healthy, without the reasons, which can
/// hold internals.
#[derive(Clone, Debug)]
pub struct HealthEndpoints(Registry);

impl HealthEndpoints {
    /// The path of the liveness endpoint.
    pub const LIVE: &str = "/livez";
    /// The path of the readiness endpoint.
    pub const READY: &str = "/readyz";

    /// The endpoints of `registry`.
    pub fn new(registry: &Registry) -> HealthEndpoints {
        HealthEndpoints(registry.clone())
    }

    /// Always 200.
    pub fn live(&self) -> Response<Full<Bytes>> {
        respond(StatusCode::OK, json!({ "status": "alive" }))
    }

    /// 200 if the service is healthy or degraded, and 503 if it is down.
    pub fn ready(&self) -> Response<Full<Bytes>> {
        let mut overall = Health::Healthy;
        let mut impaired = Vec::new();
        for resource in self.0.resources() {
            let (health, critical) = (resource.status().health, resource.is_critical());
            overall = overall.max(if critical { health } else { health.min(Health::Degraded) });
            if health != Health::Healthy {
                let (name, health) = (resource.name(), health.name());
                impaired.push(json!({ "name": name, "health": health, "critical": critical }));
            }
        }
        let is_ready = overall != Health::Down;
        let status = if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        respond(status, json!({ "status": overall.name(), "impaired": impaired }))
    }

    /// Both endpoints, to merge into an axum router.
    #[cfg(feature = "axum")]
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        let route = || axum::routing::get_service(self.clone());
        axum::Router::new().route(Self::LIVE, route()).route(Self::READY, route())
    }
}

fn respond(status: StatusCode, body: Value) -> Response<Full<Bytes>> {
    let mut response = Response::new(body.to_string().into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

impl<B> Service<Request<B>> for HealthEndpoints {
    type Response = Response<Full<Bytes>>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        ready(Ok(match request.uri().path() {
            Self::LIVE => self.live(),
            Self::READY => self.ready(),
            _ => respond(StatusCode::NOT_FOUND, json!({ "status": "not found" })),
        }))
    }
}
