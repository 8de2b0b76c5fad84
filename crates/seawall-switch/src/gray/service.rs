use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use seawall_core::BoxError;
use seawall_core::dispatch::Dispatch;
use seawall_core::key::Keys;
use tower_layer::Layer;
use tower_service::Service;

use super::Gray;

/// The layer of a [`Gray`]. It holds the new version, and goes around the old one.
#[derive(Clone, Debug)]
pub struct GrayLayer<K, New> {
    pub(super) gray: Gray,
    pub(super) keys: K,
    pub(super) new: New,
}

impl<K: Clone, New: Clone, Old> Layer<Old> for GrayLayer<K, New> {
    type Service = GrayService<K, New, Old>;

    fn layer(&self, old: Old) -> Self::Service {
        let GrayLayer { gray, keys, new } = self.clone();
        GrayService { gray, keys, new, old }
    }
}

/// The service of a [`GrayLayer`]. It is always ready, so a version that is not holds up only the
/// requests that go to it.
#[derive(Clone, Debug)]
pub struct GrayService<K, New, Old> {
    gray: Gray,
    keys: K,
    new: New,
    old: Old,
}

impl<K, New, Old, Req> Service<Req> for GrayService<K, New, Old>
where
    K: Keys<Req>,
    New: Service<Req, Response = Old::Response, Error: Into<BoxError>> + Clone,
    Old: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = Old::Response;
    type Error = BoxError;
    type Future = GrayFuture<Dispatch<New, Req, New::Future>, Dispatch<Old, Req, Old::Future>>;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Req) -> Self::Future {
        let version = if self.gray.diverts(&self.keys, &request) {
            Version::New { call: Dispatch::start(&mut self.new, request) }
        } else {
            Version::Old { call: Dispatch::start(&mut self.old, request) }
        };
        GrayFuture { version }
    }
}

pin_project! {
    /// The future of a [`GrayService`].
    #[must_use = "futures do nothing unless polled"]
    pub struct GrayFuture<New, Old> {
        #[pin]
        version: Version<New, Old>,
    }
}

pin_project! {
    #[project = Chosen]
    enum Version<New, Old> {
        New { #[pin] call: New },
        Old { #[pin] call: Old },
    }
}

impl<New: Future, Old: Future<Output = New::Output>> Future for GrayFuture<New, Old> {
    type Output = New::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<New::Output> {
        match self.project().version.project() {
            Chosen::New { call } => call.poll(cx),
            Chosen::Old { call } => call.poll(cx),
        }
    }
}
