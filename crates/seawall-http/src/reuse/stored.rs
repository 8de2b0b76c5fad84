//! A response in few allocations of its own. The header values and frames that it is made from are
//! slices of the transport's read buffers, all of which they would keep.

use std::sync::Arc;

use bytes::Bytes;
use http::response::Parts;
use http::{Extensions, HeaderMap, HeaderName, HeaderValue, Response, StatusCode, Version};

/// A body up to this size shares the buffer of the header values. A larger one does not, as
/// whoever keeps a value would keep the body.
const SMALL_BODY: usize = 4096;
/// What a header counts for, beside its name and its value.
const FIELD_SIZE: usize = 100;

/// A whole response in a cache.
#[derive(Clone)]
pub struct StoredResponse(Arc<Stored>);

struct Stored {
    status: StatusCode,
    version: Version,
    extensions: Extensions,
    fields: Vec<Field>,
    /// The values of the fields, and then the body unless that is large.
    text: Bytes,
    large_body: Option<Bytes>,
}

struct Field {
    name: HeaderName,
    /// Where its value ends in the text.
    end: usize,
    is_sensitive: bool,
}

impl StoredResponse {
    pub(super) fn of(head: &Parts, frames: &[Bytes]) -> StoredResponse {
        let length: usize = frames.iter().map(Bytes::len).sum();
        let (small, large_body) = if length <= SMALL_BODY {
            (frames, None)
        } else {
            (&[][..], Some(frames.concat().into()))
        };
        let lengths =
            head.headers.values().map(HeaderValue::len).chain(small.iter().map(Bytes::len));
        let mut text = Vec::with_capacity(lengths.sum());
        let mut fields = Vec::with_capacity(head.headers.len());
        for (name, value) in &head.headers {
            text.extend_from_slice(value.as_bytes());
            fields.push(Field {
                name: name.clone(),
                end: text.len(),
                is_sensitive: value.is_sensitive(),
            });
        }
        small.iter().for_each(|frame| text.extend_from_slice(frame));
        let (status, version, extensions) = (head.status, head.version, head.extensions.clone());
        StoredResponse(Arc::new(Stored {
            status,
            version,
            extensions,
            fields,
            text: text.into(),
            large_body,
        }))
    }

    pub(super) fn size(&self) -> usize {
        let Stored { fields, text, large_body, .. } = &*self.0;
        let names: usize = fields.iter().map(|it| it.name.as_str().len() + FIELD_SIZE).sum();
        names + text.len() + large_body.as_ref().map_or(0, Bytes::len)
    }

    pub(super) fn body(&self) -> Bytes {
        let Stored { fields, text, large_body, .. } = &*self.0;
        large_body.clone().unwrap_or_else(|| text.slice(fields.last().map_or(0, |it| it.end)..))
    }

    /// Its head, with room for an `Age`.
    pub(super) fn head(&self) -> Parts {
        let Stored { status, version, extensions, fields, text, .. } = &*self.0;
        let (mut head, ()) = Response::new(()).into_parts();
        (head.status, head.version, head.extensions) = (*status, *version, extensions.clone());
        head.headers = HeaderMap::try_with_capacity(fields.len() + 1).unwrap_or_default();
        let mut start = 0;
        for Field { name, end, is_sensitive } in fields {
            // Neither can fail for what came out of a `HeaderMap`.
            if let Ok(mut value) = HeaderValue::from_maybe_shared(text.slice(start..*end)) {
                value.set_sensitive(*is_sensitive);
                let _ = head.headers.try_append(name, value);
            }
            start = *end;
        }
        head
    }
}

impl std::fmt::Debug for StoredResponse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("StoredResponse").field(&self.0.status).finish()
    }
}
