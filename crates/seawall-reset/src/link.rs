//! The current connection, and the task that replaces it.

use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use seawall_core::meter::Event;
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{BoxError, SharedError, Signal, Status};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep_until, timeout};

use crate::Reset;
use crate::generation::{Generation, Rebuild};

type Connect<S> = Arc<dyn Fn() -> BoxFuture<'static, Result<S, BoxError>> + Send + Sync>;

pub(crate) struct Connection<S> {
    pub(crate) service: S,
    pub(crate) generation: Shared<Generation>,
}

#[derive(Default)]
struct Progress {
    /// Of the current connection, or zero.
    number: u64,
    task: Option<JoinHandle<()>>,
    /// Since the last connection that lasted.
    attempts: u32,
    last_attempt: Tick,
}

/// What the clones of one service share.
pub(crate) struct Link<S> {
    pub(crate) current: ArcSwapOption<Connection<S>>,
    pub(crate) reset: Reset,
    connect: Connect<S>,
    progress: Mutex<Progress>,
    /// Why the last attempt failed, until the next begins.
    failure: watch::Sender<Option<SharedError>>,
    signal: Signal,
}

impl<S: Send + Sync + 'static> Link<S> {
    pub(crate) fn new(reset: Reset, connect: Connect<S>) -> Arc<Self> {
        Arc::new(Link {
            current: ArcSwapOption::empty(),
            signal: reset.meter.resource().signal(),
            reset,
            connect,
            progress: Mutex::default(),
            failure: watch::Sender::new(None),
        })
    }

    /// Waits for the first connection. Between attempts, it fails at once as the last one did.
    pub(crate) async fn connected(self: Arc<Self>) -> Result<Arc<Connection<S>>, BoxError> {
        let mut failure = self.failure.subscribe();
        self.clone().rebuild(0);
        loop {
            if let Some(connection) = self.current.load_full() {
                return Ok(connection);
            }
            if let Some(error) = &*failure.borrow() {
                return Err(error.to_error());
            }
            failure.changed().await?;
        }
    }

    pub(crate) fn install(self: &Arc<Self>, service: S) {
        let meter = &self.reset.meter;
        let _announcement = self.signal.set(Status::healthy());
        let mut progress = self.progress.lock();
        progress.number += 1;
        progress.task = None;
        let link = Arc::<Self>::downgrade(self);
        let generation = Shared::new(Generation::new(progress.number, self.reset.clone(), link));
        let old = self.current.swap(Some(Arc::new(Connection { service, generation })));
        drop(progress);
        self.failure.send_replace(None);
        if old.is_some() {
            meter.count(Event::Reset);
            tracing::info!(target: "seawall", resource = meter.resource().name(), "the connection was rebuilt");
        }
    }

    /// When the next attempt may begin.
    fn next_attempt(&self) -> Tick {
        let progress = self.progress.lock();
        match progress.attempts {
            0 => Tick::ZERO,
            attempts => progress.last_attempt + self.reset.settings().pause(attempts),
        }
    }

    fn attempt(&self) -> impl Future<Output = Result<S, BoxError>> + use<S> {
        self.failure.send_replace(None);
        let (connect, limit) = (self.connect.clone(), self.reset.settings().connect_timeout);
        async move {
            let connecting = AssertUnwindSafe(async { connect().await }).catch_unwind();
            timeout(limit, connecting)
                .await
                .map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "connecting took too long"))?
                .map_err(|_| "connecting panicked")?
        }
    }

    /// Holds the link only between waits, so that dropping the last service ends it.
    async fn replace(weak: Weak<Self>) -> Option<()> {
        if let Some(link) = weak.upgrade().filter(|link| link.current.load().is_some()) {
            link.signal.set(Status::degraded("the connection is being rebuilt"));
        }
        loop {
            let due = weak.upgrade()?.next_attempt();
            if due > Tick::now() {
                sleep_until(due.instant()).await;
            }
            let attempt = weak.upgrade()?.attempt();
            let (result, link) = (attempt.await, weak.upgrade()?);
            let mut progress = link.progress.lock();
            progress.attempts = progress.attempts.saturating_add(1);
            progress.last_attempt = Tick::now();
            drop(progress);
            match result {
                Ok(service) => {
                    link.install(service);
                    return Some(());
                }
                Err(error) => {
                    let resource = link.reset.meter.resource().name();
                    tracing::warn!(target: "seawall", resource, error = seawall_core::redact(&error.to_string()), "no connection could be made");
                    link.signal.set(Status::degraded("no connection could be made"));
                    link.failure.send_replace(Some(SharedError::new(error)));
                }
            }
        }
    }
}

impl<S: Send + Sync + 'static> Rebuild for Link<S> {
    fn rebuild(self: Arc<Self>, number: u64) {
        let Ok(runtime) = Handle::try_current() else { return };
        let mut progress = self.progress.lock();
        // A task can also end with its runtime.
        let is_under_way = progress.task.as_ref().is_some_and(|task| !task.is_finished());
        if progress.number != number || is_under_way {
            return;
        }
        if Tick::now().since(progress.last_attempt) >= self.reset.settings().max_backoff {
            progress.attempts = 0;
        }
        progress.task = Some(runtime.spawn(Self::replace(Arc::downgrade(&self)).map(drop)));
    }
}

impl<S> Drop for Link<S> {
    fn drop(&mut self) {
        if let Some(task) = &self.progress.get_mut().task {
            task.abort();
        }
    }
}
