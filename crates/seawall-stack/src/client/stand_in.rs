use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use http_body_util::Full;
use seawall_core::BoxError;
use seawall_fallback::{Cause, Strategy};

type Making = Pin<Box<dyn Future<Output = Result<Response<Full<Bytes>>, BoxError>> + Send>>;

/// A client's HTTP fallback. Its type is erased, so that having one does not change the client's.
#[derive(Clone)]
pub struct StandIn(Arc<dyn Fn(Cause<'_>) -> Making + Send + Sync>);

impl StandIn {
    pub(super) fn new<F, Fut, B>(function: F) -> StandIn
    where
        F: Fn(Cause<'_>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Response<B>, BoxError>> + Send + 'static,
        B: Into<Bytes>,
    {
        StandIn(Arc::new(move |cause| {
            let making = function(cause);
            Box::pin(async move { Ok(making.await?.map(|body| Full::new(body.into()))) })
        }))
    }
}

impl<Req, P> Strategy<Req, P> for StandIn {
    type Kept = StandIn;
    type Response = Response<Full<Bytes>>;
    type Error = BoxError;
    type Future = Making;

    #[inline]
    fn keep(&self, _: &mut Req, _: &P) -> Option<StandIn> {
        Some(self.clone())
    }

    fn start(kept: StandIn, cause: Cause<'_>, _: &P) -> Option<Making> {
        Some(kept.0(cause))
    }
}

impl fmt::Debug for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StandIn")
    }
}
