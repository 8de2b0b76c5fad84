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

    if headers.keys_len() > FEW {
        return hashed(headers, name);
    }
    let length = name.as_str().len();
    for other in headers.keys() {
        if other.as_str().len() == length && other == name {
            return hashed(headers, name);
        }
    }
    None
}
