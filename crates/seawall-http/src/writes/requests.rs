//! Which requests are writes, their order, and how they go into a queue and come out of it.

use std::cell::LazyCell;
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::request::Parts;
use http::{Extensions, Method, Request, Response, Uri};
use http_body_util::{BodyExt, Empty};
use seawall_core::key::{KeyText, Keys, stable_hash};
use seawall_core::protocol::{Replay, Writes};
use seawall_core::{BoxError, CallerFault, normal_path};

use super::headers::{self, Dropped, IDEMPOTENCY_KEY};
use super::{Choices, HttpWrites, StoredBody, stored};
use crate::{KeptRequest, grpc};

/// Marks a delivery, so that it passes its own layer even on another task. It holds what the
/// clones of one `HttpWrites` have in common.
#[derive(Clone)]
struct Delivery(Arc<Dropped>);

impl<B> HttpWrites<B> {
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
        let path = LazyCell::new(|| path_of(request));
        !method.is_safe()
            && method != Method::CONNECT
            && !grpc::is_grpc(request.headers())
            && request
                .extensions()
                .get()
                .is_none_or(|Delivery(of)| !Arc::ptr_eq(of, &self.choices.dropped))
            && (paths.is_empty() || paths.iter().any(|it| it.matches(&path)))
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
