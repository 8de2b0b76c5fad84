//! A reqwest client as a service on `http` types, for the attempts of one call.

use std::io;
use std::ops::Deref;
use std::task::{Context, Poll};

use reqwest::{Body, Url};
use seawall_core::BoxError;
use tower_service::Service;

use super::Client;
use super::convert::Redirected;

type Answer = Result<http::Response<Body>, BoxError>;

/// Where the attempts go. Parsing the URL again would cost more than all the stages do.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) client: Client,
    pub(super) url: Url,
}

/// The function spares a box for reqwest's future, whose type has no name.
#[derive(Clone)]
pub(super) struct Transport<T, F>(T, F);

#[inline(always)]
pub(super) fn transport<T: Deref<Target = Target> + Clone + Send>(
    target: T,
) -> Transport<T, impl Attempt<T>> {
    Transport(target, attempt)
}

pub(super) trait Attempt<T>:
    Fn(T, http::Request<Body>) -> Self::Future + Copy + Send
{
    type Future: Future<Output = Answer> + Send;
}

impl<T, F, Fut> Attempt<T> for F
where
    F: Fn(T, http::Request<Body>) -> Fut + Copy + Send,
    Fut: Future<Output = Answer> + Send,
{
    type Future = Fut;
}

fn attempt<T: Deref<Target = Target>>(
    target: T,
    request: http::Request<Body>,
) -> impl Future<Output = Answer> {
    let (head, body) = request.into_parts();
    let mut request = reqwest::Request::new(head.method, target.url.clone());
    (*request.headers_mut(), *request.version_mut()) = (head.headers, head.version);
    *request.body_mut() = Some(body);
    let pending = target.client.0.inner.execute(request);
    async move {
        let response = match pending.await {
            // This kind of error is known to mean that nothing was sent.
            Err(error) if error.is_connect() && !target.client.0.may_redirect => {
                return Err(io::Error::new(io::ErrorKind::ConnectionRefused, error).into());
            }
            result => result?,
        };
        let redirected =
            (*response.url() != target.url).then(|| Redirected(response.url().clone()));
        let mut response = http::Response::from(response);
        if let Some(redirected) = redirected {
            response.extensions_mut().insert(redirected);
        }
        Ok(response)
    }
}

impl<T: Clone, F: Attempt<T>> Service<http::Request<Body>> for Transport<T, F> {
    type Response = http::Response<Body>;
    type Error = BoxError;
    type Future = F::Future;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: http::Request<Body>) -> F::Future {
        (self.1)(self.0.clone(), request)
    }
}
