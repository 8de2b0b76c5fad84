//! HTTP for caches and shared calls.

mod editions;
mod ignored;
mod key;
mod reads;
mod stored;
mod terms;

use bytes::Bytes;
use http::Response;
use http::header::{AGE, CONNECTION, TRANSFER_ENCODING};
use http_body::Body;
use seawall_core::protocol::{Copied, CopyResult, Kept, Reuse, Uncopied};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Degraded};

use crate::Http;
use crate::body::Reused;
pub use key::ReadKey;
pub use reads::{HttpReads, TransportId};
pub use stored::StoredResponse;
pub(crate) use terms::Directives;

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
    ) -> CopyResult<StoredResponse, Self::Answer> {
        if response.body().size_hint().lower() > cap {
            return Err(Uncopied { answer: self.pass(response), is_broken: false });
        }
        let (mut head, body) = response.into_parts();
        match Reused::read(body, cap).await {
            Ok(mut frames) => {
                for of_one_hop in [CONNECTION, TRANSFER_ENCODING] {
                    head.headers.remove(of_one_hop);
                }
                let copy = StoredResponse::of(&head, &frames);
                let body = if frames.len() == 1 { frames.remove(0) } else { copy.body() };
                Ok(Copied { copy, answer: Some(Response::from_parts(head, Reused::whole(body))) })
            }
            Err((body, is_broken)) => {
                Err(Uncopied { answer: Response::from_parts(head, body), is_broken })
            }
        }
    }

    fn size(copy: &StoredResponse) -> u64 {
        copy.size() as u64
    }

    fn answer(&self, copy: StoredResponse, kept: Option<Kept>) -> Self::Answer {
        let mut response = Response::from_parts(copy.head(), Reused::whole(copy.body()));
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
