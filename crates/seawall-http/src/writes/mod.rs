//! HTTP requests as the writes of a write-behind queue.

mod body;
mod headers;
mod receipts;
mod stored;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::request::Parts;
use http::{Extensions, Method, Request, Response, Uri};
use http_body_util::{BodyExt, Empty};
use seawall_core::key::{KeyBy, KeyText, Keys, stable_hash};
use seawall_core::protocol::{Replay, Writes};
use seawall_core::{BoxError, CallerFault, PathPattern, normal_path};

pub use body::StoredBody;
use headers::{Dropped, IDEMPOTENCY_KEY};

use crate::{Http, HttpKeys, KeptRequest, grpc};

/// The protocol of a write-behind queue for requests whose body is a `B`.
///
/// Requests with an unsafe method are writes, except gRPC calls. A queued one is answered with 202
/// and its `Idempotency-Key`, which each delivery carries too. Headers that look like credentials
/// are not stored. The query and the body are, and extensions are not.
pub struct HttpWrites<B> {
    choices: Arc<Choices>,
    body: PhantomData<fn(B) -> B>,
}

/// Marks a delivery, so that it passes its own layer even on another task. It holds what the
/// clones of one `HttpWrites` have in common.
#[derive(Clone)]
struct Delivery(Arc<Dropped>);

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

    fn stored_head(&self, head: &Parts) -> Vec<u8> {
        let Choices { kept_headers, dropped, .. } = &*self.choices;
        let kept = head.headers.iter().filter(|(name, value)| {
            if headers::is_fleeting(name, &head.headers) {
                return false;
            }
            let is_secret = headers::is_credential(name, value)
                && !kept_headers.iter().any(|kept| kept == name.as_str());
            if is_secret {
                dropped.log(name);
            }
            !is_secret
        });
        stored::head(&head.method, whole_uri(&head.uri, &head.extensions), kept)
    }
}

/// The URI before a nested axum router took its prefix off, as the outermost router needs it.
fn whole_uri<'a>(uri: &'a Uri, _extensions: &'a Extensions) -> &'a Uri {
    // A proxy passes the extensions on with a URI of its own, which then has another authority.
    #[cfg(feature = "axum")]
    if _extensions.get::<axum::extract::MatchedPath>().is_some()
        && let Some(axum::extract::OriginalUri(original)) = _extensions.get()
        && original.authority() == uri.authority()
        && original.path().ends_with(uri.path().trim_start_matches('/'))
    {
        return original;
    }
    uri
}

fn path_of<B>(request: &Request<B>) -> std::borrow::Cow<'_, str> {
    normal_path(whole_uri(request.uri(), request.extensions()).path())
}

impl<B: StoredBody> Writes for HttpWrites<B> {
    type Request = Request<B>;
    type Kept = Box<KeptRequest<B>>;

    fn is_write(&self, request: &Request<B>) -> bool {
        let (method, paths) = (request.method(), &self.choices.paths);
        !method.is_safe()
            && method != Method::CONNECT
            && !grpc::is_grpc(request.headers())
            && request
                .extensions()
                .get()
                .is_none_or(|Delivery(of)| !Arc::ptr_eq(of, &self.choices.dropped))
            && (paths.is_empty() || paths.iter().any(|it| it.matches(&path_of(request))))
    }

    fn order_key(&self, request: &Request<B>) -> Option<u64> {
        let (choices, path, mut text) = (&self.choices, path_of(request), KeyText::default());
        if let Some(by) = choices.key.as_ref() {
            let template = choices.paths.iter().find(|it| it.matches(&path));
            if choices.keys.write_key(request, by, template.map(|it| it.as_str()), &mut text) {
                return Some(stable_hash(text.as_bytes(), 0));
            }
        }
        (request.method() != Method::POST).then(|| stable_hash(path.as_bytes(), 0))
    }

    fn own_id(&self, request: &Request<B>) -> Option<String> {
        let id = str::from_utf8(request.headers().get(IDEMPOTENCY_KEY)?.as_bytes()).ok()?;
        (!id.is_empty()).then(|| id.into())
    }

    fn stamp(&self, request: &mut Request<B>, id: &str) {
        if let Ok(id) = id.try_into() {
            let _ = request.headers_mut().try_insert(IDEMPOTENCY_KEY, id);
            request.extensions_mut().insert(crate::protocol::KeyIsOurs);
        }
    }

    fn keep(&self, request: &mut Request<B>, cap: u64) -> Option<Self::Kept> {
        Replay::<_, Response<Empty<Bytes>>>::keep(&self.choices.http, request, cap)
    }

    fn again(&self, mut kept: Self::Kept) -> Option<Request<B>> {
        Replay::<Request<B>, Response<Empty<Bytes>>>::again(&self.choices.http, &mut kept, 0)
    }

    async fn encode(&self, request: Request<B>, cap: u64) -> Result<Option<Vec<u8>>, BoxError> {
        let (head, mut body) = request.into_parts();
        let mut bytes = self.stored_head(&head);
        while (bytes.len() as u64).saturating_add(body.size_hint().lower()) <= cap {
            let Some(frame) = body.frame().await else { return Ok(Some(bytes)) };
            let frame = frame.map_err(|error| CallerFault(error.into()))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
        Ok(None)
    }

    fn decode(&self, stored: &[u8], id: &str) -> Result<Request<B>, BoxError> {
        let (mut head, body) = stored::parse(stored)?.into_parts();
        head.headers.try_insert(IDEMPOTENCY_KEY, id.try_into()?)?;
        if !body.is_empty() || head.method != Method::DELETE {
            head.headers.try_insert(CONTENT_LENGTH, body.len().into())?;
        }
        head.extensions.insert(Delivery(self.choices.dropped.clone()));
        self.choices.on_delivery.iter().for_each(|prepare| prepare(&mut head));
        let body = B::from_stored(body).ok_or("its body does not fit the service's body type")?;
        Ok(Request::from_parts(head, body))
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
