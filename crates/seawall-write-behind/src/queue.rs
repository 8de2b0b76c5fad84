//! A queue's handle, and its life from opening to closing.

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Weak};
use std::time::Duration;

use seawall_core::protocol::Receipts;
use seawall_core::{BoxError, Registry, SettingError};
use tokio::sync::{mpsc, watch};
use tower_service::Service;

use crate::append::{self, Append};
use crate::state::{State, Tuning};
use crate::{Backlog, Store, WriteBehindSettings, drain, survey};

/// A durable queue for the writes to one dependency.
///
/// Clones, layers and functions all share it. It closes when the last of them is dropped.
#[derive(Clone)]
pub struct WriteBehind(Arc<Handle>);

/// A [`WriteBehind`] that is not kept open.
#[derive(Clone, Debug)]
pub struct WeakWriteBehind(Weak<Handle>);

impl WeakWriteBehind {
    /// The queue, unless all that shared it has been dropped.
    pub fn upgrade(&self) -> Option<WriteBehind> {
        self.0.upgrade().map(WriteBehind)
    }
}

struct Handle {
    state: Arc<State>,
    appends: mpsc::Sender<Append>,
    /// Its sender goes when the background task has ended.
    ended: watch::Receiver<()>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.state.stop.send_replace(true);
    }
}

impl WriteBehind {
    /// Opens the queue in `store`. It follows `registry`, and reports there as `name`. What the
    /// store already holds is delivered as soon as the queue has a drain.
    pub async fn open(
        registry: &Registry,
        name: &str,
        settings: WriteBehindSettings,
        store: impl Store,
    ) -> Result<WriteBehind, BoxError> {
        settings.validate()?;
        let Backlog { writes, parked, .. } = store.backlog().await?;
        if writes > 0 {
            tracing::info!(target: "seawall", resource = name, writes, parked, "found queued writes");
        }
        let state = Arc::new(State::new(registry, name, settings, Box::new(store)));
        let (appends, inbox) = mpsc::channel(append::BATCH_WRITES);
        let (running, ended) = watch::channel(());
        tokio::spawn(run(state.clone(), inbox, running));
        Ok(WriteBehind(Arc::new(Handle { state, appends, ended })))
    }

    /// A handle that does not keep it open.
    pub fn downgrade(&self) -> WeakWriteBehind {
        WeakWriteBehind(Arc::downgrade(&self.0))
    }

    /// Delivers queued writes to `service`, in place of any earlier one.
    ///
    /// `service` may contain this queue's [`layer`](Self::layer), which lets deliveries by as long
    /// as they stay on their task. The queue then keeps itself open until [`close`](Self::close).
    pub fn drain_to<P, S, Res>(&self, protocol: P, service: S)
    where
        P: Receipts<Res>,
        S: Service<P::Request, Response = Res, Error: Into<BoxError>, Future: Send>,
        S: Clone + Send + 'static,
        Res: Send,
    {
        let state = self.state();
        let _earlier = state.target.lock().replace(drain::target(protocol, service));
        state.has_target.store(true, Release);
        state.wake_drain.notify_one();
    }

    /// Changes the settings, for all clones, layers and functions, and for the drain. Queued writes
    /// stay, in their order, also beyond a lower bound. A delivery or a backoff that has begun
    /// keeps its time.
    pub fn update(&self, settings: WriteBehindSettings) -> Result<(), SettingError> {
        settings.validate()?;
        let state = self.state();
        if settings != state.tuning.load().settings {
            state.tuning.set(Tuning::new(&state.registry, state.name(), settings));
            state.wake_drain.notify_one();
        }
        Ok(())
    }

    /// The settings in force.
    pub fn settings(&self) -> WriteBehindSettings {
        self.state().tuning.load().settings.clone()
    }

    /// Its store, if that is an `S`, for changing the store's own settings.
    pub fn store<S: Store>(&self) -> Option<&S> {
        (&*self.state().store as &dyn Any).downcast_ref()
    }

    /// Its name in the registry.
    pub fn name(&self) -> &str {
        self.state().name()
    }

    /// What the store holds now.
    pub async fn backlog(&self) -> Result<Backlog, BoxError> {
        self.state().store.backlog().await
    }

    /// Waits until all that is left is parked or behind a parked write, and says what that is.
    ///
    /// Of the nodes that share a store, only the one that drains knows what is behind a parked
    /// write. The others wait for those writes too.
    pub async fn drained(&self) -> Result<Backlog, BoxError> {
        let state = self.state();
        loop {
            let backlog = self.backlog().await?;
            if backlog.writes <= backlog.parked + state.held.load(Relaxed) {
                return Ok(backlog);
            }
            if state.is_stopping() {
                return Err("the queue was closed before it had drained".into());
            }
            let rest = state.store.poll_interval().unwrap_or(Duration::from_millis(10));
            tokio::time::sleep(rest).await;
        }
    }

    /// Starts no more deliveries from this node until [`resume`](Self::resume).
    pub fn pause(&self) {
        self.state().is_paused.store(true, Relaxed);
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        self.state().is_paused.store(false, Relaxed);
        self.state().wake_drain.notify_one();
    }

    /// Lets the appends and deliveries in progress finish, and releases the store. The backlog
    /// stays in it. Writes that would be queued are refused from now on.
    pub async fn close(&self) {
        self.state().stop.send_replace(true);
        let _ = self.0.ended.clone().changed().await;
    }

    pub(crate) fn state(&self) -> &State {
        &self.0.state
    }

    pub(crate) fn appends(&self) -> &mpsc::Sender<Append> {
        &self.0.appends
    }
}

async fn run(state: Arc<State>, inbox: mpsc::Receiver<Append>, _running: watch::Sender<()>) {
    // A task of its own, so that a busy drain does not delay acknowledgements.
    let drain = tokio::spawn(drain::run(state.clone()));
    let _ = tokio::join!(append::run(&state, inbox), survey::run(&state), drain);
    let target = state.target.lock().take();
    drop(target);
    if let Err(error) = state.store.close().await {
        tracing::warn!(target: "seawall", resource = state.name(), %error, "the store closed badly");
    }
}

impl fmt::Debug for WriteBehind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WriteBehind").field(&self.name()).finish()
    }
}
