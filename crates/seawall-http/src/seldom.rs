//! Looking for a header without hashing its name, where that is cheaper.

use http::header::{HeaderMap, HeaderName, HeaderValue};

/// Up to here, passing over every name costs less than hashing one that is not standard.
const FEW: usize = 16;

/// The first value of `name`, which is seldom there.
#[inline(always)]
pub(crate) fn get<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a HeaderValue> {
    #[cold]
    fn hashed<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a HeaderValue> {
        headers.get(name)
    }

    let may_be_there = headers.keys_len() > FEW || headers.keys().any(|other| other == name);
    if may_be_there { hashed(headers, name) } else { None }
}
