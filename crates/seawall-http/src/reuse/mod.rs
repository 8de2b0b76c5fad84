//! HTTP for caches and shared calls.

mod editions;
mod ignored;
mod reads;
mod terms;

use std::sync::Arc;

use bytes::Bytes;
use http::header::{AGE, CONNECTION, TRANSFER_ENCODING};
use http::{Response, response};
use http_body::Body;
use seawall_core::protocol::{Kept, Reuse, Uncopied};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Degraded};

use crate::Http;
use crate::body::Reused;
pub use reads::{HttpReads, ReadKey, TransportId};
pub(crate) use terms::Directives;

/// A whole response in a cache.
#[derive(Clone)]
pub struct StoredResponse(Arc<(response::Parts, Bytes)>);

impl std::fmt::Debug for StoredResponse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("StoredResponse").field(&self.0.0.status).finish()
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Send> Reuse<Response<B>> for Http {
    type Copy = StoredResponse;
    type Answer = Response<Reused<B>>;

    #[inline(always)]
    fn pass(&self, response: Response<B>) -> Self::Answer {
        response.map(Reused::live)
    }

    async fn copy(
        &self,
        response: Response<B>,
        cap: u64,
    ) -> Result<StoredResponse, Uncopied<Self::Answer>> {
        if response.body().size_hint().lower() > cap {
            return Err(Uncopied { answer: self.pass(response), is_broken: false });
        }
        let (mut head, body) = response.into_parts();
        match Reused::read(body, cap).await {
            Ok(bytes) => {
                for of_one_hop in [CONNECTION, TRANSFER_ENCODING] {
                    head.headers.remove(of_one_hop);
                }
                // A value is a slice of the transport's read buffer, all of which it would keep.
                for value in head.headers.values_mut() {
                    if let Ok(mut own) = http::HeaderValue::from_bytes(value.as_bytes()) {
                        own.set_sensitive(value.is_sensitive());
                        *value = own;
                    }
                }
                Ok(StoredResponse(Arc::new((head, bytes))))
            }
            Err((body, is_broken)) => {
                Err(Uncopied { answer: Response::from_parts(head, body), is_broken })
            }
        }
    }

    fn size(copy: &StoredResponse) -> u64 {
        let (head, body) = &*copy.0;
        let fields =
            head.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 100);
        (fields.sum::<usize>() + body.len()) as u64
    }

    fn answer(&self, copy: StoredResponse, kept: Option<Kept>) -> Self::Answer {
        let (head, body) = Arc::unwrap_or_clone(copy.0);
        let mut response = Response::from_parts(head, Reused::whole(body));
        if let Some(kept) = kept {
            let _ = response
                .headers_mut()
                .try_insert(AGE, Tick::now().since(kept.born).as_secs().into());
            if kept.is_stale {
                crate::degraded::mark(&mut response, Degraded::Stale);
            }
        }
        response
    }
}
