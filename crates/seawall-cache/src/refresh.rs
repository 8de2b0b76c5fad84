//! Loading a stale answer again, while callers are given it.

use std::sync::Arc;
use std::time::Duration;

use seawall_core::protocol::{Reuse, Terms};
use seawall_core::{BoxError, context, degraded};

use crate::booking::Booking;
use crate::engine::Engine;
use crate::fetch::Fetch;
use crate::{Key, Value};

/// However long `wait` is, a task that nobody can cancel ends some day.
const LONGEST: Duration = Duration::from_secs(86_400);

impl<P, T> Fetch<P, T> {
    /// Loads `key` again in a task of its own, unless a call for it is in flight.
    #[cold]
    pub(crate) fn refresh<K: Key, V: Value, Res, F>(
        self,
        engine: &Arc<Engine<K, V>>,
        key: K,
        load: impl FnOnce() -> F,
    ) where
        P: Reuse<Res, Copy = V> + Send + Sync + 'static,
        T: Fn(&Res) -> Terms + Send + Sync + 'static,
        F: Future<Output = Result<Res, BoxError>> + Send + 'static,
        Res: Send + 'static,
    {
        let Some(seat) = engine.flights.lead(key) else { return };
        let mut booking = Booking::new(engine, seat);
        let mut degraded = None;
        let loading = degraded::watch(&mut degraded, || context::detached(load));
        let loading = async move {
            degraded.into_iter().for_each(degraded::note);
            loading.await
        };
        tokio::spawn(async move {
            let (engine, seat) = booking.take();
            let longest = engine.tuning().settings.wait.min(LONGEST);
            let _ = tokio::time::timeout(longest, self.lead(engine, seat, || loading)).await;
        });
    }
}
