use futures_util::stream::{self, BoxStream, StreamExt};
use seawall_core::{Registry, Side};
use tonic::{Request, Response, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};

/// `grpc.health.v1.Health`, answered from a registry.
///
/// The empty name, a server's name and the names given to [`serving`](Self::serving) follow the
/// service's readiness. A dependency's name follows that dependency.
#[derive(Clone, Debug)]
pub struct GrpcHealth {
    registry: Registry,
    services: Vec<String>,
}

impl GrpcHealth {
    /// The health of `registry`.
    pub fn new(registry: &Registry) -> GrpcHealth {
        GrpcHealth { registry: registry.clone(), services: vec![String::new()] }
    }

    /// Also answers for the gRPC service called `name`, such as `shop.Stock`.
    #[must_use]
    pub fn serving(mut self, name: impl Into<String>) -> GrpcHealth {
        self.services.push(name.into());
        self
    }

    /// The service, for tonic's `add_service`.
    pub fn into_service(self) -> HealthServer<GrpcHealth> {
        HealthServer::new(self)
    }

    fn status(&self, name: &str) -> ServingStatus {
        let is_ours = self.services.iter().any(|service| service == name)
            || self.registry.get(Side::Server, name).is_some();
        let dependency = || Some(self.registry.get(Side::Client, name)?.down_until().is_none());
        match if is_ours { Some(self.registry.is_ready()) } else { dependency() } {
            Some(true) => ServingStatus::Serving,
            Some(false) => ServingStatus::NotServing,
            None => ServingStatus::ServiceUnknown,
        }
    }
}

#[tonic::async_trait]
impl Health for GrpcHealth {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        match self.status(&request.get_ref().service) {
            ServingStatus::ServiceUnknown => Err(Status::not_found("unknown service")),
            status => Ok(Response::new(HealthCheckResponse { status: status.into() })),
        }
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let start = (self.clone(), self.registry.subscribe(), request.into_inner().service, None);
        let updates = stream::unfold(start, async |(health, mut changes, name, told)| {
            let news = |_: &_| Some(health.status(&name)).filter(|&status| Some(status) != told);
            let status = changes.watch(news).await;
            let update = Ok(HealthCheckResponse { status: status.into() });
            Some((update, (health, changes, name, Some(status))))
        });
        Ok(Response::new(updates.boxed()))
    }
}
