use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use http::{Method, Request, Response, Uri};
use seawall_core::key_map::Key;
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::protocol::{Deadlines, Identity, Purpose, Reads, Terms, Wishes};
use seawall_core::spread::Spread;
use seawall_core::{BoxError, FailureKind, Outcome, Resource};

use super::editions::Editions;
use super::ignored::Ignored;
use super::key::ReadKey;
use super::terms::{self, Directives};
use crate::{Http, grpc};

/// Most keys fit, and allocators keep blocks of this size at hand.
const USUAL_KEY: usize = 1024;

/// Says which HTTP requests ask the same: GETs with the same target and headers.
///
/// Every header is part of the key, whatever `Vary` says, apart from a few such as trace ids. So
/// no credential, under any name, gets the answer to another. A write outdates its own path.
#[derive(Clone, Debug)]
pub struct HttpReads {
    /// Each call clones it.
    state: Spread<Arc<State>>,
    /// Zero for a server's routes.
    transport: u64,
}

#[derive(Debug)]
struct State {
    ignored: Live<Ignored>,
    editions: Editions,
}

/// Tells one transport from every other.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct TransportId(u64);

impl TransportId {
    /// One that no other transport has.
    pub fn unique() -> TransportId {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        TransportId(NEXT.fetch_add(1, Relaxed))
    }
}

impl HttpReads {
    /// Reads of up to `paths` paths at a time, for which the headers in `ignored` make no
    /// difference either. It reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        paths: u32,
        ignored: impl IntoIterator<Item: AsRef<str>>,
    ) -> HttpReads {
        let state = State {
            ignored: Live::new(Ignored { names: Ignored::tidy(ignored), version: 0 }),
            editions: Editions::new(paths, Meter::new(&resource.into(), "cache")),
        };
        HttpReads { state: Spread::new(Arc::new(state)), transport: 0 }
    }

    /// Changes what [`new`](Self::new) was given, for all clones and transports. Returns whether
    /// the ignored headers differ, which outdates every answer and any on its way.
    pub fn update(&self, paths: u32, ignored: impl IntoIterator<Item: AsRef<str>>) -> bool {
        self.state.editions.resize(paths);
        let names = Ignored::tidy(ignored);
        let differs = names != self.state.ignored.load().names;
        if differs {
            self.state
                .ignored
                .replace(|old| Ignored { names, version: old.version.wrapping_add(1) });
        }
        differs
    }

    /// The same for one transport, whose keys are its own. A transport can add credentials or
    /// choose the host out of our sight.
    #[must_use]
    #[doc(hidden)]
    pub fn for_transport(&self, transport: TransportId) -> HttpReads {
        HttpReads { state: self.state.clone(), transport: transport.0 }
    }

    /// Outdates every answer for `path`, with any query and headers, and any on its way.
    pub fn invalidate(&self, path: &str) {
        let (editions, uri) = (&self.state.editions, path.parse::<Uri>());
        editions.outdate(editions.key(uri.as_ref().map_or(path, Uri::path)));
    }

    /// A nested router sees only the end of the path.
    fn target<'a, B>(&self, request: &'a Request<B>) -> &'a Uri {
        #[cfg(feature = "axum")]
        if self.transport == 0
            && let Some(original) = request.extensions().get::<axum::extract::OriginalUri>()
        {
            return original;
        }
        request.uri()
    }
}

/// What a request asks of its answer's age, and how long it waits.
fn wishes_of<B: http_body::Body>(request: &Request<B>, said: &Directives) -> Wishes {
    let protocol = Http::new();
    Wishes {
        max_age: if said.no_cache { Duration::ZERO } else { said.max_age.unwrap_or(Duration::MAX) },
        stale_if_error: said.stale_if_error,
        patience: protocol.own_total(request).into_iter().chain(protocol.announced(request)).min(),
        ..Wishes::NONE
    }
}

impl<B: http_body::Body, R> Reads<Request<B>, Response<R>> for HttpReads {
    type Key = ReadKey;
    type Write = Key;

    fn purpose(&self, request: &Request<B>) -> Purpose<ReadKey, Key> {
        let (target, headers) = (self.target(request), request.headers());
        if !request.method().is_safe() && !grpc::is_grpc(headers) {
            return Purpose::Write(self.state.editions.key(target.path()));
        }
        let said = Directives::of(headers);
        let is_empty =
            request.body().is_end_stream() || request.body().size_hint().upper() == Some(0);
        if request.method() != Method::GET || said.no_store || !is_empty {
            return Purpose::Other;
        }

        let (mut key, ignored) = (Vec::with_capacity(USUAL_KEY), self.state.ignored.load());
        key.extend_from_slice(&ignored.version.to_le_bytes());
        key.extend_from_slice(&self.transport.to_le_bytes());
        key.extend_from_slice(&self.state.editions.of(target.path()).to_le_bytes());
        // No part can hold a line break, so no two requests read the same.
        let mut add = |part: &[u8]| {
            key.extend_from_slice(part);
            key.push(b'\n');
        };
        add(target.scheme_str().unwrap_or("").as_bytes());
        let authority = target.authority().map_or("", |it| it.as_str());
        add(authority.as_bytes());
        for uri in [target, request.uri()] {
            add(uri.path_and_query().map_or("", |it| it.as_str()).as_bytes());
        }
        let mut identity =
            if authority.contains('@') { Identity::Authorized } else { Identity::Anonymous };
        for (name, value) in headers {
            match name.as_str() {
                "range"
                | "upgrade"
                | "if-match"
                | "if-none-match"
                | "if-modified-since"
                | "if-unmodified-since"
                | "if-range" => return Purpose::Other,
                "cookie" => identity = Identity::Session,
                "authorization" if identity == Identity::Anonymous => {
                    identity = Identity::Authorized
                }
                _ => {}
            }
            if ignored.is_in_key(name.as_str().as_bytes()) {
                add(name.as_str().as_bytes());
                add(value.as_bytes());
            }
        }
        let (key_size, key_version) = (key.len() as u64, ignored.version);
        let wishes = Wishes { identity, key_size, key_version, ..wishes_of(request, &said) };
        Purpose::Read(ReadKey::new(&key), wishes)
    }

    fn terms(&self, identity: Identity, response: &Response<R>) -> Terms {
        let is_in_key = |name: &[u8]| self.state.ignored.load().is_in_key(name);
        terms::of_response(response.status(), response.headers(), identity, is_in_key)
    }

    fn key_version(&self) -> u32 {
        self.state.ignored.load().version
    }

    /// A write that was refused leaves the last good answer, which an outage is the time for. One
    /// that got no answer may well have been made.
    fn written(&self, path: Key, result: Option<&Result<Response<R>, BoxError>>) {
        let may_be_made = match result {
            None => true,
            Some(Ok(response)) => response.status().as_u16() < 400 || response.status() == 504,
            Some(Err(error)) => {
                let verdict = crate::classify::classify_error(&**error);
                verdict.sent && verdict.outcome != Outcome::Failure(FailureKind::Connect)
            }
        };
        if may_be_made {
            self.state.editions.outdate(path);
        }
    }
}
