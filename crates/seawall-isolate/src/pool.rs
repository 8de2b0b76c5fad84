//! Blocking functions on a bounded pool.

use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use seawall_core::context::CallContext;
use seawall_core::{BoxError, Resource, SettingError, degraded};
use tokio::runtime::Handle;
use tower_service::Service;

use crate::call::Call;
use crate::lane::{Controls, Lane};
use crate::threads::{Kind, Threads};
use crate::{PoolSettings, Stop};

/// Threads for one dependency's blocking functions. Clones share them. They start when they are
/// needed, and end when they have been idle for 10 s or the last clone and call are gone.
#[derive(Clone, Debug)]
pub struct Pool(Arc<Controls<PoolSettings>>);

impl Pool {
    /// A pool that reports as `resource`, and names its threads after it.
    pub fn new(
        resource: impl Into<Resource>,
        settings: PoolSettings,
    ) -> Result<Pool, SettingError> {
        settings.validate()?;
        let resource = resource.into();
        let threads = Threads::own(&resource, Kind::Blocking, settings.threads)?;
        Ok(Pool(Controls::new(Lane::new(&resource, "pool", settings.limits(), threads), settings)))
    }

    /// Changes the settings, for all clones and their services. Functions that run finish on their
    /// threads, and count against the new number. Calls that wait keep their places.
    pub fn update(&self, settings: PoolSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.update(settings.limits(), settings))
    }

    /// The settings in force.
    pub fn settings(&self) -> PoolSettings {
        self.0.settings()
    }

    /// Runs `work` on the pool, with the caller's deadline, priority, span and runtime handle.
    pub async fn run<T, E>(
        &self,
        work: impl FnOnce(&Stop) -> Result<T, E> + Send + 'static,
    ) -> Result<T, BoxError>
    where
        T: Send + 'static,
        E: Into<BoxError>,
    {
        self.submit(work).await
    }

    /// A service that answers each request by running `work` on the pool, to put layers around.
    pub fn service<F, Req, T, E>(&self, work: F) -> PoolService<F>
    where
        F: Fn(Req, &Stop) -> Result<T, E>,
    {
        PoolService { pool: self.clone(), work: Arc::new(work) }
    }

    /// How many functions are running, with or without a caller.
    pub fn in_flight(&self) -> u32 {
        self.0.lane.gate.inside()
    }

    /// How many calls wait for a thread.
    pub fn queued(&self) -> u32 {
        self.0.lane.gate.waiting()
    }

    fn submit<T: Send + 'static, E: Into<BoxError>>(
        &self,
        work: impl FnOnce(&Stop) -> Result<T, E> + Send + 'static,
    ) -> PoolFuture<T> {
        let stop = Arc::new(Stop::new());
        let (context, span) = (CallContext::current(), tracing::Span::current());
        let (home, seen) = (Handle::try_current().ok(), stop.clone());
        let call = Call::new(&self.0.lane, move |threads, slot| {
            threads.spawn_blocking(move || {
                let _slot = slot;
                // So that the work sees the caller's clock, and what it spawns gets to run.
                let _home = home.as_ref().map(Handle::enter);
                let _context = context.enter();
                let mut noted = None;
                let result = degraded::watch(&mut noted, || span.in_scope(|| work(&seen)));
                (result.map_err(Into::into), noted)
            })
        });
        PoolFuture { call, stop }
    }
}

/// See [`Pool::service`]. It is always ready, and decides in `call`.
pub struct PoolService<F> {
    pool: Pool,
    work: Arc<F>,
}

impl<F, Req, T, E> Service<Req> for PoolService<F>
where
    F: Fn(Req, &Stop) -> Result<T, E> + Send + Sync + 'static,
    Req: Send + 'static,
    T: Send + 'static,
    E: Into<BoxError>,
{
    type Response = T;
    type Error = BoxError;
    type Future = PoolFuture<T>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Req) -> PoolFuture<T> {
        let work = self.work.clone();
        self.pool.submit(move |stop| work(request, stop))
    }
}

impl<F> Clone for PoolService<F> {
    fn clone(&self) -> Self {
        PoolService { pool: self.pool.clone(), work: self.work.clone() }
    }
}

impl<F> fmt::Debug for PoolService<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolService").field("pool", &self.pool).finish_non_exhaustive()
    }
}

/// The future of a [`PoolService`].
#[must_use = "dropping it tells the work to stop"]
pub struct PoolFuture<T> {
    call: Call<Result<T, BoxError>>,
    stop: Arc<Stop>,
}

impl<T> Future for PoolFuture<T> {
    type Output = Result<T, BoxError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let result = ready!(Pin::new(&mut self.call).poll(cx));
        Poll::Ready(result.inspect_err(|_| self.stop.request())?)
    }
}

impl<T> Drop for PoolFuture<T> {
    fn drop(&mut self) {
        self.stop.request();
    }
}
