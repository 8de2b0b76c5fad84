//! Sends marked keys to another service.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use seawall_core::BoxError;
use seawall_core::admit::AdmitService;
use seawall_core::dispatch::Dispatch;
use seawall_core::key::Keys;
use seawall_core::protocol::Protocol;
use tower_layer::Layer;
use tower_service::Service;

use crate::{MarkPermit, Marks};

/// The layer of [`Marks::divert`].
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::Plain;
/// use seawall_mark::Marks;
/// use tower::{Service, ServiceBuilder, service_fn};
///
/// let marks = Marks::new("thumbnails", Default::default(), |&image: &u32| Some(image))?;
/// let placeholder = service_fn(async |_: u32| Ok::<_, &str>("placeholder"));
/// let mut thumbnails = ServiceBuilder::new()
///     .layer(marks.divert(Plain::new(), placeholder))
///     .service_fn(async |image: u32| if image == 7 { Err("corrupt") } else { Ok("thumbnail") });
///
/// for image in (0..10).cycle().take(100) {
///     let _ = thumbnails.call(image).await;
/// }
/// assert_eq!(thumbnails.call(7).await?, "placeholder");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct DivertLayer<K, P, D> {
    pub(crate) marks: Marks<K>,
    pub(crate) protocol: P,
    pub(crate) aside: D,
}

impl<K: Clone, P: Clone, D: Clone, S> Layer<S> for DivertLayer<K, P, D> {
    type Service = DivertService<K, P, D, S>;

    fn layer(&self, inner: S) -> Self::Service {
        DivertService {
            usual: self.marks.layer(self.protocol.clone()).layer(inner),
            layer: self.clone(),
        }
    }
}

/// The service of a [`DivertLayer`].
#[derive(Clone, Debug)]
pub struct DivertService<K, P, D, S> {
    layer: DivertLayer<K, P, D>,
    usual: AdmitService<Marks<K>, P, S>,
}

impl<K, P, D, S, Req> Service<Req> for DivertService<K, P, D, S>
where
    K: Keys<Req>,
    P: Protocol<S::Response>,
    D: Service<Req, Response = S::Response, Error: Into<BoxError>> + Clone,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = P::Followed<MarkPermit>;
    type Error = BoxError;
    type Future = DivertFuture<
        <AdmitService<Marks<K>, P, S> as Service<Req>>::Future,
        Dispatch<D, Req, D::Future>,
        P,
    >;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Req) -> Self::Future {
        let DivertLayer { marks, protocol, aside } = &mut self.layer;
        let route = match marks.diverts(&request) {
            true => {
                Route::Aside { call: Dispatch::start(aside, request), protocol: protocol.clone() }
            }
            false => Route::Usual { call: self.usual.call(request) },
        };
        DivertFuture { route }
    }
}

pin_project! {
    #[project = Taken]
    enum Route<U, A, P> {
        Usual { #[pin] call: U },
        Aside { #[pin] call: A, protocol: P },
    }
}

pin_project! {
    /// The future of a [`DivertService`].
    #[must_use = "futures do nothing unless polled"]
    pub struct DivertFuture<U, A, P> {
        #[pin]
        route: Route<U, A, P>,
    }
}

impl<U, A, P, Res> Future for DivertFuture<U, A, P>
where
    U: Future<Output = Result<P::Followed<MarkPermit>, BoxError>>,
    A: Future<Output = Result<Res, BoxError>>,
    P: Protocol<Res>,
{
    type Output = U::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<U::Output> {
        match self.project().route.project() {
            Taken::Usual { call } => call.poll(cx),
            Taken::Aside { call, protocol } => {
                call.poll(cx).map_ok(|response| protocol.follow(response, None))
            }
        }
    }
}
