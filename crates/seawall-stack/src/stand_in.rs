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
    /// The outer `Arc` is the one that calls clone. See [`apart`](Self::apart).
    function: Option<Arc<Arc<Function>>>,
    is_for_reads: bool,
    pages: Option<Arc<Pages>>,
}

impl StandIn {
    pub(crate) fn new(pages: Option<Arc<Pages>>) -> StandIn {
        StandIn { function: None, is_for_reads: false, pages }
    }

    /// A clone whose own clones count their references apart from this one's.
    pub(crate) fn apart(&self) -> StandIn {
        StandIn { function: self.function.as_deref().cloned().map(Arc::new), ..self.clone() }
    }

    #[inline]
    pub(crate) fn is_some(&self) -> bool {
        self.function.is_some()
    }

    #[inline]
    pub(crate) fn with_pages(&self, pages: Option<Arc<Pages>>) -> StandIn {
        StandIn { function: self.function.clone(), pages, ..*self }
    }

    pub(crate) fn with<F, Fut, B>(self, is_for_reads: bool, function: F) -> StandIn
    where
        F: Fn(Cause<'_>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Response<B>, BoxError>> + Send + 'static,
        B: Into<Bytes>,
    {
        let function = move |cause: Cause<'_>| -> Making {
            let making = function(cause);
            Box::pin(async move { Ok(making.await?.map(|body| Full::new(body.into()))) })
        };
        StandIn { function: Some(Arc::new(Arc::new(function))), is_for_reads, ..self }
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
        let function =
            self.function.as_ref().filter(|_| !self.is_for_reads || request.method().is_safe());
        let pages = pages.filter(|_| set != PageSet::default());
        let kept =
            || (StandIn { function: function.cloned(), pages: pages.cloned(), ..*self }, set);
        (function.is_some() || pages.is_some()).then(kept)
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
