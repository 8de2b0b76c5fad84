//! The fallback of an HTTP stack: the program's function, and then the rules' pages.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use seawall_core::{BoxError, Priority, context};
use seawall_fallback::{Cause, Strategy};
use seawall_http::{PageSet, Pages};

type Making = Pin<Box<dyn Future<Output = Result<Response<Full<Bytes>>, BoxError>> + Send>>;
type Function = dyn Fn(Cause<'_>) -> Making + Send + Sync;

/// Its type is erased, so that having one does not change the stack's.
#[derive(Clone, Default)]
pub struct StandIn {
    function: Option<Arc<Function>>,
    pages: Option<Arc<Pages>>,
}

impl StandIn {
    pub(crate) fn new(pages: Option<Arc<Pages>>) -> StandIn {
        StandIn { function: None, pages }
    }

    pub(crate) fn with<F, Fut, B>(self, function: F) -> StandIn
    where
        F: Fn(Cause<'_>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Response<B>, BoxError>> + Send + 'static,
        B: Into<Bytes>,
    {
        let function = move |cause: Cause<'_>| -> Making {
            let making = function(cause);
            Box::pin(async move { Ok(making.await?.map(|body| Full::new(body.into()))) })
        };
        StandIn { function: Some(Arc::new(function)), ..self }
    }
}

impl<B, P> Strategy<Request<B>, P> for StandIn {
    type Kept = (StandIn, PageSet);
    type Response = Response<Full<Bytes>>;
    type Error = BoxError;
    type Future = Making;

    #[inline(always)]
    fn keep(&self, request: &mut Request<B>, _: &P) -> Option<Self::Kept> {
        // A page must not hide a probe's answer.
        let pages = self.pages.as_ref().filter(|_| context::priority() != Priority::Probe);
        let set = pages.map(|pages| pages.fitting(request)).unwrap_or_default();
        (self.function.is_some() || set != PageSet::default()).then(|| (self.clone(), set))
    }

    fn start((kept, _): Self::Kept, cause: Cause<'_>, _: &P) -> Option<Making> {
        Some(kept.function?(cause))
    }

    fn last_resort((kept, set): &Self::Kept, cause: Cause<'_>) -> Option<Self::Response> {
        Some(kept.pages.as_ref()?.answer(*set, cause.reason, cause.rejection())?.map(Full::new))
    }
}

impl fmt::Debug for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StandIn")
    }
}
