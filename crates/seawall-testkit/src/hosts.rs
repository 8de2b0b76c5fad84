//! The bounds that axum, tonic and hyper put on a layer.

use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use http_body_util::combinators::UnsyncBoxBody;
use seawall_core::BoxError;
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt};

/// Like the hosts' own bodies, this is neither `Clone` nor `Sync`.
type HostBody = UnsyncBoxBody<Bytes, BoxError>;
type Host = BoxCloneSyncService<Request<HostBody>, Response<HostBody>, std::io::Error>;

/// Compiles only if `layer` meets every host's bounds, and checks that a request gets through it.
pub async fn fits_hosts<L, S, B>(layer: L)
where
    L: Layer<Host, Service = S> + Clone + Send + Sync + 'static,
    S: Service<Request<HostBody>, Response = Response<B>> + Clone + Send + Sync + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send + 'static,
    B: Body<Data = Bytes, Error: Into<BoxError> + Send> + Send + 'static,
{
    let echo = tower::service_fn(async |request: Request<HostBody>| {
        Ok(Response::new(request.into_body()))
    });
    let body = crate::ScriptedBody::new([crate::Script::Data("ping")]);
    let response = layer.layer(Host::new(echo)).oneshot(Request::new(HostBody::new(body))).await;
    let body = response.map_err(Into::into).unwrap().into_body();
    let echoed = http_body_util::BodyExt::collect(body).await.map_err(Into::into).unwrap();
    assert_eq!(echoed.to_bytes(), "ping");
}
