//! Between reqwest's types and the `http` types that the layers know.

use std::io;
use std::mem::{swap, take};

use bytes::Bytes;
use http_body::Body as HttpBody;
use http_body_util::BodyExt;
use reqwest::{Body, ResponseBuilderExt, Url};
use seawall_core::{BoxError, Rejection, find};
use seawall_http::{Idempotent, Total};

/// Where a request comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Made {
    /// Our builder.
    Here { idempotent: bool },
    /// It may have extensions, which only reqwest's own conversion can reach.
    Elsewhere,
}

/// Where a response came from, if that was after a redirect.
#[derive(Clone)]
pub(super) struct Redirected(pub(super) Url);

/// The transport keeps the URL, so a URI is made of it only if a stage `reads_uri`.
#[inline]
pub(super) fn outbound(
    mut request: reqwest::Request,
    made: Made,
    reads_uri: bool,
) -> reqwest::Result<http::Request<Body>> {
    let total = request.timeout().copied();
    let mut converted = if reads_uri || made == Made::Elsewhere {
        http::Request::try_from(request)?
    } else {
        let mut bare = http::Request::new(request.body_mut().take().unwrap_or_default());
        (*bare.method_mut(), *bare.version_mut()) = (take(request.method_mut()), request.version());
        swap(bare.headers_mut(), request.headers_mut());
        bare
    };
    if let Some(total) = total {
        converted.extensions_mut().insert(Total(total));
    }
    if made == (Made::Here { idempotent: true }) {
        converted.extensions_mut().insert(Idempotent);
    }
    Ok(converted)
}

/// `reqwest::Error::is_timeout` looks for an I/O error of this kind.
fn as_reqwest_knows_it(error: BoxError) -> BoxError {
    match find::<Rejection>(&*error) {
        Some(_) => io::Error::new(io::ErrorKind::TimedOut, error).into(),
        None => error,
    }
}

#[inline]
pub(super) fn inbound<B>(mut response: http::Response<B>, requested: Url) -> reqwest::Response
where
    B: HttpBody<Data = Bytes, Error = BoxError> + Send + Sync + 'static,
{
    let url = response.extensions_mut().remove().map_or(requested, |Redirected(url)| url);
    // Only a builder can make the extension in which reqwest looks for the URL.
    let mut carrier = http::Response::builder();
    carrier.extensions_mut().into_iter().for_each(|own| swap(own, response.extensions_mut()));
    let mut carrier = carrier.url(url);
    carrier.extensions_mut().into_iter().for_each(|own| swap(own, response.extensions_mut()));
    response.map(|body| Body::wrap(body.map_err(as_reqwest_knows_it))).into()
}
