use std::fmt::Display;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Version};
use reqwest::{Body, Request, Response, multipart};
use seawall_core::settings::read::serde::Serialize;

use super::{Client, Error, Made};

/// A request in the making. The methods are those of `reqwest::RequestBuilder`.
#[derive(Debug)]
#[must_use = "a request does nothing unless it is sent"]
pub struct RequestBuilder {
    client: Client,
    inner: reqwest::RequestBuilder,
    idempotent: bool,
}

impl RequestBuilder {
    pub(super) fn new(client: Client, inner: reqwest::RequestBuilder) -> Self {
        RequestBuilder { client, inner, idempotent: false }
    }

    /// Changes the request with any method of reqwest's own builder.
    pub fn with(
        self,
        change: impl FnOnce(reqwest::RequestBuilder) -> reqwest::RequestBuilder,
    ) -> Self {
        RequestBuilder { inner: change(self.inner), ..self }
    }

    /// Declares this request safe to repeat, whatever its method.
    pub fn idempotent(self) -> Self {
        RequestBuilder { idempotent: true, ..self }
    }

    /// Sets the time for this whole call, with its retries and its body, in place of `total`.
    pub fn timeout(self, total: Duration) -> Self {
        self.with(|inner| inner.timeout(total))
    }

    /// Adds a header.
    pub fn header<K, V>(self, name: K, value: V) -> Self
    where
        HeaderName: TryFrom<K, Error: Into<http::Error>>,
        HeaderValue: TryFrom<V, Error: Into<http::Error>>,
    {
        self.with(|inner| inner.header(name, value))
    }

    /// Adds headers.
    pub fn headers(self, headers: HeaderMap) -> Self {
        self.with(|inner| inner.headers(headers))
    }

    /// Sets basic authentication.
    pub fn basic_auth(self, user: impl Display, password: Option<impl Display>) -> Self {
        self.with(|inner| inner.basic_auth(user, password))
    }

    /// Sets a bearer token.
    pub fn bearer_auth(self, token: impl Display) -> Self {
        self.with(|inner| inner.bearer_auth(token))
    }

    /// Adds to the query string.
    pub fn query<T: Serialize + ?Sized>(self, query: &T) -> Self {
        self.with(|inner| inner.query(query))
    }

    /// Sets the HTTP version.
    pub fn version(self, version: Version) -> Self {
        self.with(|inner| inner.version(version))
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Body>) -> Self {
        self.with(|inner| inner.body(body))
    }

    /// Sets a JSON body.
    pub fn json<T: Serialize + ?Sized>(self, value: &T) -> Self {
        self.with(|inner| inner.json(value))
    }

    /// Sets a form body.
    pub fn form<T: Serialize + ?Sized>(self, form: &T) -> Self {
        self.with(|inner| inner.form(form))
    }

    /// Sets a multipart body.
    pub fn multipart(self, form: multipart::Form) -> Self {
        self.with(|inner| inner.multipart(form))
    }

    /// A copy, unless the body is a stream.
    pub fn try_clone(&self) -> Option<Self> {
        Some(RequestBuilder {
            client: self.client.clone(),
            inner: self.inner.try_clone()?,
            ..*self
        })
    }

    /// The request, for [`Client::execute`].
    pub fn build(self) -> Result<Request, Error> {
        Ok(self.inner.build()?)
    }

    /// Sends the request through the stack.
    pub fn send(self) -> impl Future<Output = Result<Response, Error>> {
        self.client.send(self.inner.build(), Made::Here { idempotent: self.idempotent })
    }
}
