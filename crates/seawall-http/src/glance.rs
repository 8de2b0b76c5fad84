//! One look through a request's headers, on behalf of all of a server's stages.

use http::header::HeaderMap;

use crate::grpc::Content;
use crate::{deadline, priority};

/// Which of the headers that a server's stages read a request has. Most have next to none.
#[derive(Clone, Copy, Debug)]
pub struct Glance {
    pub(crate) content: Content,
    /// Whether it may announce a deadline.
    pub has_deadline: bool,
    pub(crate) claims_priority: bool,
}

impl Glance {
    /// Looks at each name in `headers` once.
    #[inline]
    pub fn at(headers: &HeaderMap) -> Glance {
        let (mut has_type, mut has_deadline, mut claims_priority) = (false, false, false);
        for name in headers.keys() {
            match name.as_str() {
                "content-type" => has_type = true,
                priority::NAME => claims_priority = true,
                other => has_deadline |= deadline::is_deadline(other),
            }
        }
        let content = if has_type { Content::of(headers) } else { Content::Other };
        Glance { content, has_deadline, claims_priority }
    }
}
