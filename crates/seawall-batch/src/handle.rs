//! The state that all the services of a batch share.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use seawall_core::context::CallContext;
use seawall_core::headcount::{Counted, Headcount};
use seawall_core::meter::{Event, Meter};
use seawall_core::time::Tick;
use seawall_core::{Rejection, RejectionKind, Resource, SettingError};
use tokio::sync::oneshot;
use tower_layer::Layer;

use crate::flush::Flush;
use crate::round::{Member, Round};
use crate::{BatchLayer, BatchService, BatchSettings, BulkFn, InOrder, Keyed, ResponseFuture};

/// Owns the batch that is being gathered. Clones are the same batch.
///
/// All the services that it makes fill that one batch, which is sent through the service whose call
/// began it. So they must all lead to the same place, with the same rights.
pub struct Batch<Req, Res, M> {
    state: Arc<State<Req, Res>>,
    matching: PhantomData<fn() -> M>,
}

struct State<Req, Res> {
    /// That of the settings, for admission to read without the lock.
    queue: AtomicU32,
    meter: Meter,
    /// The calls that `queue` bounds.
    waiting: Headcount,
    gathering: Mutex<Gathering<Req, Res>>,
}

struct Gathering<Req, Res> {
    settings: BatchSettings,
    latest: Option<Arc<Round<Req, Res>>>,
}

impl<Key: Hash + Eq + Clone, Value: Clone> Batch<Key, Value, Keyed<Key>> {
    /// For a bulk call that answers with pairs of key and value in any order, such as a `HashMap`.
    ///
    /// Each key is asked once, and its callers share its first value, so the key must hold all
    /// that the answer depends on. A key without a value gives [`Missing`](crate::Unanswered::Missing).
    pub fn keyed(
        resource: impl Into<Resource>,
        settings: BatchSettings,
    ) -> Result<Self, SettingError> {
        Batch::new(&resource.into(), settings)
    }
}

impl<Req, Res> Batch<Req, Res, InOrder> {
    /// For a bulk call that gives one answer for each item, in their order. Any other number gives
    /// every caller [`WrongCount`](crate::Unanswered::WrongCount). Where items can fail singly, let
    /// each answer be a `Result`.
    pub fn in_order(
        resource: impl Into<Resource>,
        settings: BatchSettings,
    ) -> Result<Self, SettingError> {
        Batch::new(&resource.into(), settings)
    }
}

impl<Req, Res, M> Batch<Req, Res, M> {
    fn new(resource: &Resource, settings: BatchSettings) -> Result<Self, SettingError> {
        settings.validate()?;
        let waiting = Headcount::default();
        let meter = Meter::with_gauges(resource, "batch", vec![("queued", waiting.gauge())])
            .observe_only(settings.observe_only);
        let queue = settings.queue.into();
        let gathering = Mutex::new(Gathering { settings, latest: None });
        Ok(Batch {
            state: Arc::new(State { queue, meter, waiting, gathering }),
            matching: PhantomData,
        })
    }

    /// Changes the settings, for all clones and their services. Calls that wait keep their places
    /// and their time. After a change of `size` or `wait`, the next call begins a new batch.
    pub fn update(&self, settings: BatchSettings) -> Result<(), SettingError> {
        settings.validate()?;
        let mut gathering = self.state.gathering.lock();
        if (settings.size, settings.wait) != (gathering.settings.size, gathering.settings.wait) {
            gathering.latest = None;
        }
        self.state.queue.store(settings.queue, Relaxed);
        self.state.meter.set_observe_only(settings.observe_only);
        gathering.settings = settings;
        Ok(())
    }

    /// The settings in force.
    pub fn settings(&self) -> BatchSettings {
        self.state.gathering.lock().settings.clone()
    }

    /// The layer, which goes around a `Service<Vec<Req>>` and takes single requests.
    pub fn layer(&self) -> BatchLayer<Req, Res, M> {
        BatchLayer(self.clone())
    }

    /// Batches calls of [`run`](BatchService::run) into calls of the async function `bulk`.
    pub fn function<F, Fut>(&self, bulk: F) -> BatchService<Req, Res, M, BulkFn<F>>
    where
        F: Fn(Vec<Req>) -> Fut,
    {
        self.layer().layer(BulkFn(Arc::new(bulk)))
    }

    /// Adds `request` to the open round. If that takes a new one, the caller must start its flush.
    pub(crate) fn join(&self, request: Req) -> (ResponseFuture<Req, Res>, Option<Flush<Req, Res>>) {
        let State { meter, gathering, .. } = &*self.state;
        let waiting = match self.admit() {
            Ok(waiting) => waiting,
            Err(rejection) => return (ResponseFuture::refused(rejection), None),
        };
        let (reply, answer) = oneshot::channel();
        let mut member = Member { request, context: CallContext::current(), reply };
        let (Gathering { settings, latest }, mut flush) = (&mut *gathering.lock(), None);
        loop {
            let round = latest.get_or_insert_with(|| {
                let (round, due) = (Round::new(), Tick::now() + settings.wait);
                flush = Some(Flush { round: round.clone(), due, meter: meter.clone() });
                round
            });
            match round.join(member, settings.size as usize) {
                Ok(seat) => return (ResponseFuture::seated(answer, seat, waiting), flush),
                Err(turned_away) => (member, *latest) = (turned_away, None),
            }
        }
    }

    fn admit(&self) -> Result<Counted, Rejection> {
        let State { queue, meter, waiting, .. } = &*self.state;
        let counted = match waiting.add_within(queue.load(Relaxed)) {
            Some(counted) => counted,
            None => {
                let rejection = meter.enforce(meter.rejection(RejectionKind::BulkheadFull));
                rejection.map_or_else(|| Ok(waiting.add()), Err)?
            }
        };
        meter.count(Event::Admitted);
        Ok(counted)
    }
}

impl<Req, Res, M> Clone for Batch<Req, Res, M> {
    fn clone(&self) -> Self {
        Batch { state: self.state.clone(), matching: PhantomData }
    }
}

impl<Req, Res, M> fmt::Debug for Batch<Req, Res, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batch").field(&self.state.meter).field(&self.settings()).finish()
    }
}
