//! Between reqwest's types and the `http` types that the layers know.

use std::future::Future;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::Body as HttpBody;
use http_body_util::BodyExt;
use reqwest::{Body, ResponseBuilderExt, Url};
use seawall_core::{BoxError, Rejection, find};
use seawall_http::{Idempotent, Total};
use tower_service::Service;

/// Where a response really came from, after any redirects.
#[derive(Clone)]
struct FinalUrl(Url);

pub(super) fn outbound(
    mut request: reqwest::Request,
    idempotent: bool,
) -> reqwest::Result<(Url, http::Request<Body>)> {
    let (url, total) = (request.url().clone(), request.timeout_mut().take());
    let mut request = http::Request::try_from(request)?;
    if let Some(total) = total {
        request.extensions_mut().insert(Total(total));
    }
    if idempotent {
        request.extensions_mut().insert(Idempotent);
    }
    Ok((url, request))
}

/// `requested` is the URL of a response that came from a fallback.
pub(super) fn inbound<B>(mut response: http::Response<B>, requested: Url) -> reqwest::Response
where
    B: HttpBody<Data = Bytes, Error = BoxError> + Send + Sync + 'static,
{
    let url = response.extensions_mut().remove().map_or(requested, |FinalUrl(url)| url);
    // Only a builder can make the extension in which reqwest looks for the URL.
    if let Ok(mut carrier) = http::Response::builder().url(url).body(()) {
        response.extensions_mut().extend(std::mem::take(carrier.extensions_mut()));
    }
    response.map(|body| Body::wrap(body.map_err(as_reqwest_knows_it))).into()
}

/// `reqwest::Error::is_timeout` looks for an I/O error of this kind.
fn as_reqwest_knows_it(error: BoxError) -> BoxError {
    match find::<Rejection>(&*error) {
        Some(_) => io::Error::new(io::ErrorKind::TimedOut, error).into(),
        None => error,
    }
}

/// A reqwest client as a service on `http` types.
#[derive(Clone, Debug)]
pub(super) struct Transport {
    pub(super) client: reqwest::Client,
    pub(super) may_redirect: bool,
}

impl Service<http::Request<Body>> for Transport {
    type Response = http::Response<Body>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let pending = request.try_into().map(|request| self.client.execute(request));
        let may_redirect = self.may_redirect;
        Box::pin(async move {
            let response = match pending?.await {
                // This kind of error is known to mean that nothing was sent.
                Err(error) if error.is_connect() && !may_redirect => {
                    return Err(io::Error::new(io::ErrorKind::ConnectionRefused, error).into());
                }
                result => result?,
            };
            let url = FinalUrl(response.url().clone());
            let mut response = http::Response::from(response);
            response.extensions_mut().insert(url);
            Ok(response)
        })
    }
}
