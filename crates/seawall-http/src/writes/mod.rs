//! HTTP requests as the writes of a write-behind queue.

mod body;
mod headers;
mod receipts;
mod requests;
mod stored;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use http::request::Parts;
use seawall_core::PathPattern;
use seawall_core::key::KeyBy;

pub use body::StoredBody;
use headers::Dropped;

use crate::{Http, HttpKeys};

/// The protocol of a write-behind queue for requests whose body is a `B`.
///
/// Requests with an unsafe method are writes, except gRPC calls. A queued one is answered with 202
/// and its `Idempotency-Key`, which each delivery carries too. Headers that look like credentials
/// are not stored. The query and the body are, and extensions are not.
pub struct HttpWrites<B> {
    choices: Arc<Choices>,
    body: PhantomData<fn(B) -> B>,
}

type Hook = dyn Fn(&mut Parts) + Send + Sync;

#[derive(Clone, Default)]
struct Choices {
    http: Http,
    paths: Vec<PathPattern>,
    key: Option<KeyBy>,
    keys: HttpKeys,
    kept_headers: Vec<String>,
    redirects_apply: bool,
    on_delivery: Option<Arc<Hook>>,
    dropped: Arc<Dropped>,
}

impl<B> HttpWrites<B> {
    /// Every write, in order by path for PUT, PATCH and DELETE, and in no order for POST.
    pub fn new() -> HttpWrites<B> {
        HttpWrites { choices: Arc::default(), body: PhantomData }
    }

    /// Only the writes to `paths` may be queued.
    #[must_use]
    pub fn paths(self, paths: impl IntoIterator<Item: Into<PathPattern>>) -> Self {
        self.with(|it| it.paths.extend(paths.into_iter().map(Into::into)))
    }

    /// Writes with the same `key` are applied in order. One that lacks it has the default order.
    #[must_use]
    pub fn order_by(self, key: KeyBy) -> Self {
        self.with(|it| it.key = Some(key))
    }

    /// Has `keys` find the order key, for trusted proxies and custom keys.
    #[must_use]
    pub fn keys(self, keys: HttpKeys) -> Self {
        self.with(|it| it.keys = keys)
    }

    /// Has `http` read responses and errors.
    #[must_use]
    pub fn protocol(self, http: Http) -> Self {
        self.with(|it| it.http = http)
    }

    /// Stores these headers even though they look like credentials.
    #[must_use]
    pub fn keep_headers(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_ascii_lowercase());
        self.with(|it| it.kept_headers.extend(names))
    }

    /// Takes a delivery's 302 or 303 to mean that it was applied, as after a form. Otherwise it is
    /// parked, as that is also the answer to a request that has lost its session.
    #[must_use]
    pub fn redirects_mean_applied(self) -> Self {
        self.with(|it| it.redirects_apply = true)
    }

    /// Has `prepare` see each delivery first, to add credentials or extensions.
    #[must_use]
    pub fn on_delivery(self, prepare: impl Fn(&mut Parts) + Send + Sync + 'static) -> Self {
        self.with(|it| it.on_delivery = Some(Arc::new(prepare)))
    }

    /// The same choices, for another type of body.
    pub fn for_body<C>(&self) -> HttpWrites<C> {
        HttpWrites { choices: self.choices.clone(), body: PhantomData }
    }

    fn with(mut self, change: impl FnOnce(&mut Choices)) -> Self {
        change(Arc::make_mut(&mut self.choices));
        self
    }
}

impl<B> Default for HttpWrites<B> {
    fn default() -> Self {
        HttpWrites::new()
    }
}

impl<B> Clone for HttpWrites<B> {
    fn clone(&self) -> Self {
        self.for_body()
    }
}

impl<B> fmt::Debug for HttpWrites<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpWrites").field("paths", &self.choices.paths).finish_non_exhaustive()
    }
}
