//! A write as it is stored: `METHOD URI`, a `name:value` line for each header, an empty line, and
//! the body. No part of the head can contain a line feed.

use bytes::Bytes;
use http::header::{HeaderName, HeaderValue};
use http::{Method, Request, Uri};
use seawall_core::BoxError;

pub(super) fn head<'a>(
    method: &Method,
    uri: &Uri,
    headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
) -> Vec<u8> {
    let scheme = uri.scheme_str().map_or(String::new(), |scheme| format!("{scheme}://"));
    let after_userinfo = uri.authority().and_then(|it| it.as_str().rsplit('@').next());
    let query = uri.query().map_or(String::new(), |query| format!("?{query}"));
    let (host, path) = (after_userinfo.unwrap_or(""), uri.path());
    let mut bytes = format!("{method} {scheme}{host}{path}{query}\n").into_bytes();
    for (name, value) in headers {
        for part in [name.as_str().as_bytes(), b":", value.as_bytes(), b"\n"] {
            bytes.extend_from_slice(part);
        }
    }
    bytes.push(b'\n');
    bytes
}

pub(super) fn parse(stored: &[u8]) -> Result<Request<Bytes>, BoxError> {
    let (head, body) = split(stored, b"\n\n")?;
    let mut lines = head.split(|&byte| byte == b'\n');
    let (method, uri) = split(lines.next().unwrap_or_default(), b" ")?;
    let mut request = Request::builder().method(method).uri(uri);
    for line in lines {
        let (name, value) = split(line, b":")?;
        request = request.header(name, value);
    }
    Ok(request.body(Bytes::copy_from_slice(body))?)
}

pub(super) fn is_delete(stored: &[u8]) -> bool {
    stored.starts_with(b"DELETE ")
}

fn split<'a>(bytes: &'a [u8], by: &[u8]) -> Result<(&'a [u8], &'a [u8]), BoxError> {
    let at = bytes.windows(by.len()).position(|it| it == by).ok_or("not an HTTP request")?;
    Ok((&bytes[..at], &bytes[at + by.len()..]))
}
