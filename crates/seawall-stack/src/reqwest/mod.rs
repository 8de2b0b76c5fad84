//! reqwest with a client stack around it.
//!
//! reqwest's own `send` would bypass any wrapper, and its error cannot hold a rejection. So this
//! has a builder and an error of its own, with the same methods. The response is reqwest's.
//!
//! ```no_run
//! # async fn example() -> Result<(), seawall_stack::reqwest::Error> {
//! let wall = seawall_stack::Seawall::new();
//! let metadata = wall.client("metadata").reqwest(reqwest::Client::new());
//!
//! let text = metadata.get("http://localhost:8080/items/7").send().await?.text().await?;
//! # Ok(()) }
//! ```

mod builder;
mod convert;
mod error;
mod transport;

use std::sync::Arc;

use reqwest::{IntoUrl, Method, Request, Response};
use seawall_core::spread::Spread;

use crate::client::Link;
pub use builder::RequestBuilder;
use convert::Made;
pub use error::Error;
use transport::{Target, transport};

/// A protected `reqwest::Client`. Clones are cheap, and the same.
#[derive(Clone, Debug)]
pub struct Client(Spread<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    inner: reqwest::Client,
    link: Link,
    may_redirect: bool,
}

macro_rules! methods {
    ($($name:ident => $method:ident),*) => {$(
        #[doc = concat!("Starts a ", stringify!($method), " request.")]
        pub fn $name(&self, url: impl IntoUrl) -> RequestBuilder {
            self.request(Method::$method, url)
        }
    )*};
}

impl Client {
    pub(crate) fn new(
        protection: &crate::Client,
        inner: reqwest::Client,
        may_redirect: bool,
    ) -> Client {
        Client(Spread::new(Parts { inner, link: Link::new(protection), may_redirect }))
    }

    methods!(get => GET, post => POST, put => PUT, patch => PATCH, delete => DELETE, head => HEAD);

    /// Starts a request.
    pub fn request(&self, method: Method, url: impl IntoUrl) -> RequestBuilder {
        RequestBuilder::new(self.clone(), self.0.inner.request(method, url))
    }

    /// Sends a request that is already built. Its own timeout, if it has one, is its `total`.
    pub async fn execute(&self, request: Request) -> Result<Response, Error> {
        self.clone().send(Ok(request), Made::Elsewhere).await
    }

    async fn send(self, request: reqwest::Result<Request>, made: Made) -> Result<Response, Error> {
        let request = request?;
        let target = Target { url: request.url().clone(), client: self };
        let sending = {
            let link = &target.client.0.link;
            let stages = link.client.stages();
            let request = convert::outbound(request, made, link.reads_uri(&stages))?;
            link.send(
                &stages,
                request,
                || transport(&target),
                || transport(Arc::new(target.clone())),
            )
        };
        let response = sending.await.map_err(Error::new)?;
        Ok(convert::inbound(response, target.url))
    }
}
