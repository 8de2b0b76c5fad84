//! Health checks of a dependency, for a probe to run. Give them the bare transport.

use http::{Request, Response, Uri};
use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use tower_service::Service;

/// Succeeds if a GET of `uri` through `transport` is answered with 2xx.
pub fn http<S, B, R>(mut transport: S, uri: Uri) -> impl Future<Output = Result<(), BoxError>>
where
    S: Service<Request<B>, Response = Response<R>, Error: Into<BoxError>> + Clone,
    B: Default,
{
    let mut request = Request::default();
    *request.uri_mut() = uri;
    let call = Dispatch::start(&mut transport, request);
    async {
        let status = call.await?.status();
        if status.is_success() { Ok(()) } else { Err(format!("status {status}").into()) }
    }
}

/// Succeeds if gRPC's health service says that `service` is serving. An empty name is the server.
#[cfg(feature = "tonic")]
pub async fn grpc<S>(channel: S, service: impl Into<String>) -> Result<(), BoxError>
where
    S: tonic::client::GrpcService<tonic::body::Body, Error: Into<BoxError>>,
    S::ResponseBody:
        http_body::Body<Data = bytes::Bytes, Error: Into<BoxError> + Send> + Send + 'static,
{
    use tonic_health::pb::{
        HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
    };

    let answer =
        HealthClient::new(channel).check(HealthCheckRequest { service: service.into() }).await?;
    match answer.get_ref().status() {
        ServingStatus::Serving => Ok(()),
        status => Err(status.as_str_name().into()),
    }
}
