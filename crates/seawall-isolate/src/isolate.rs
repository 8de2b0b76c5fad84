//! A service on a runtime of its own.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::Protocol;
use seawall_core::{BoxError, Resource, SettingError, context, degraded};
use tokio::runtime::Handle;
use tower_layer::Layer;
use tower_service::Service;
use tracing::Instrument;

use crate::call::Call;
use crate::cut::Cut;
use crate::lane::{Controls, Lane};
use crate::threads::{Kind, Threads};
use crate::{IsolateSettings, Slot};

/// A runtime for async code that blocks or burns CPU between its awaits. Clones, and all layers
/// made from them, share it. It ends when the last of them and the last call are gone.
///
/// A call whose caller has gone is dropped at its next await. A response's body is polled by
/// whoever reads it, so heavy work for a body belongs in a task that the service spawns.
#[derive(Clone, Debug)]
pub struct Isolate(Arc<Controls<IsolateSettings>>);

impl Isolate {
    /// Starts a runtime that reports as `resource`, and names its threads after it.
    pub fn new(
        resource: impl Into<Resource>,
        settings: IsolateSettings,
    ) -> Result<Isolate, SettingError> {
        settings.validate()?;
        let resource = resource.into();
        let threads = Threads::own(&resource, Kind::Workers, settings.threads)?;
        Ok(Isolate::over(threads, &resource, settings))
    }

    /// As [`new`](Self::new), on a `runtime` that the program keeps, whatever `threads` says. In a
    /// test on paused time, give it the test's own.
    pub fn on(
        runtime: Handle,
        resource: impl Into<Resource>,
        settings: IsolateSettings,
    ) -> Result<Isolate, SettingError> {
        settings.validate()?;
        Ok(Isolate::over(Threads::borrowed(runtime), &resource.into(), settings))
    }

    fn over(threads: Threads, resource: &Resource, settings: IsolateSettings) -> Isolate {
        Isolate(Controls::new(Lane::new(resource, "isolate", settings.limits(), threads), settings))
    }

    /// Changes the settings, for all clones and their services. Calls in progress finish, and count
    /// against the new limit. Calls that wait keep their places.
    ///
    /// Another number of `threads` starts a new runtime for later calls. The old one ends after its
    /// last call and the last task that was spawned on it. If the system refuses the new one, that
    /// is logged, the old one serves on, and the next update tries again.
    pub fn update(&self, settings: IsolateSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.update(settings.limits(), settings))
    }

    /// The settings in force.
    pub fn settings(&self) -> IsolateSettings {
        self.0.settings()
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> IsolateLayer<P> {
        IsolateLayer { isolate: self.clone(), protocol }
    }

    /// How many calls are in progress, with or without a caller.
    pub fn in_flight(&self) -> u32 {
        self.0.lane.gate.inside()
    }

    /// How many calls wait for a slot.
    pub fn queued(&self) -> u32 {
        self.0.lane.gate.waiting()
    }
}

/// The layer of an [`Isolate`], for the protocol `P`.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::Plain;
/// use seawall_isolate::{Isolate, IsolateSettings};
/// use std::thread;
/// use tower::{Service, ServiceBuilder};
///
/// let mut reports = ServiceBuilder::new()
///     .layer(Isolate::new("reports", IsolateSettings::default())?.layer(Plain::new()))
///     .service_fn(async |()| Ok::<_, std::io::Error>(thread::current().id()));
///
/// assert_ne!(reports.call(()).await?, thread::current().id());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct IsolateLayer<P> {
    isolate: Isolate,
    protocol: P,
}

impl<P: Clone, S> Layer<S> for IsolateLayer<P> {
    type Service = IsolateService<P, S>;

    fn layer(&self, inner: S) -> IsolateService<P, S> {
        IsolateService { layer: self.clone(), inner }
    }
}

/// The service of an [`IsolateLayer`]. It is always ready, and decides in `call`.
#[derive(Clone, Debug)]
pub struct IsolateService<P, S> {
    layer: IsolateLayer<P>,
    inner: S,
}

impl<P, S, Req> Service<Req> for IsolateService<P, S>
where
    P: Protocol<S::Response>,
    S: Service<Req, Response: Send + 'static, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + 'static,
    Req: Send + 'static,
{
    type Response = P::Followed<Slot>;
    type Error = BoxError;
    type Future = IsolateFuture<S::Response, P>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Req) -> Self::Future {
        // `poll_ready` and `call` may block too, so they also run over there.
        let mut inner = self.inner.clone();
        let work = context::inherit(async move { Dispatch::start(&mut inner, request).await });
        let cut = Cut::default();
        let work = cut.reaching(work.in_current_span());
        let call = Call::new(&self.layer.isolate.0.lane, move |threads, slot| {
            let work = async move { work.await.map(|response| (response, slot)) };
            threads.spawn(degraded::watched(work))
        });
        IsolateFuture { call: call.telling(cut), protocol: self.layer.protocol.clone() }
    }
}

/// The future of an [`IsolateService`].
#[must_use = "dropping it cancels the call"]
pub struct IsolateFuture<Res, P> {
    call: Call<Result<(Res, Slot), BoxError>>,
    protocol: P,
}

/// The protocol is never pinned.
impl<Res, P> Unpin for IsolateFuture<Res, P> {}

impl<Res, P: Protocol<Res>> Future for IsolateFuture<Res, P> {
    type Output = Result<P::Followed<Slot>, BoxError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (response, slot) = ready!(Pin::new(&mut self.call).poll(cx))??;
        Poll::Ready(Ok(self.protocol.follow(response, Some(slot))))
    }
}
