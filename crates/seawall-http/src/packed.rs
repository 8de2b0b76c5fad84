//! A copy of headers that is seldom needed again, in one allocation.
//!
//! Cloning a `HeaderMap` allocates for each value that was made at run time, to share its bytes.

use http::header::{HeaderMap, HeaderName, HeaderValue};

const WORD: usize = size_of::<usize>();
const USUAL_HEADER: usize = 96;

/// For each header: the two lengths, whether it is sensitive, its name and its value.
pub(crate) struct PackedHeaders(Vec<u8>);

impl PackedHeaders {
    pub(crate) fn of(headers: &HeaderMap) -> PackedHeaders {
        let mut packed = Vec::with_capacity(headers.len() * USUAL_HEADER);
        for (name, value) in headers {
            let (name, bytes) = (name.as_str().as_bytes(), value.as_bytes());
            let mut lead = [value.is_sensitive().into(); 2 * WORD + 1];
            lead[..WORD].copy_from_slice(&name.len().to_ne_bytes());
            lead[WORD..2 * WORD].copy_from_slice(&bytes.len().to_ne_bytes());
            packed.extend_from_slice(&lead);
            packed.extend_from_slice(name);
            packed.extend_from_slice(bytes);
        }
        PackedHeaders(packed)
    }

    /// The same headers, unless one was made without `http`'s checks and fails them.
    pub(crate) fn unpack(&self) -> Option<HeaderMap> {
        let (mut headers, mut rest) = (HeaderMap::new(), &self.0[..]);
        while !rest.is_empty() {
            let mut length =
                || Some(usize::from_ne_bytes(rest.split_off(..WORD)?.try_into().ok()?));
            let (name_length, value_length) = (length()?, length()?);
            let is_sensitive = *rest.split_off_first()? != 0;
            let name = HeaderName::from_lowercase(rest.split_off(..name_length)?).ok()?;
            let mut value = HeaderValue::from_bytes(rest.split_off(..value_length)?).ok()?;
            value.set_sensitive(is_sensitive);
            headers.try_append(name, value).ok()?;
        }
        Some(headers)
    }
}
