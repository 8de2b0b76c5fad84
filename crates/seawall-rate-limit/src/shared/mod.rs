//! Limits that several processes share through a store.

mod lease;
mod leases;
mod refunds;
mod settings;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::meter::{Event, Meter};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Resource, SettingError, Signal, Status};

pub(crate) use leases::{Fetch, Leased, Leases};
pub use settings::{OnFailure, SharingSettings};
pub use store::{Grant, LeaseRequest, Store};

/// How often a store that has failed is tried again, in the background.
const RETRY: Duration = Duration::from_millis(250);
/// How long a request to the store may go on after its callers have stopped waiting for it. A
/// first connection can take longer than any caller should wait.
const GRACE: Duration = Duration::from_secs(1);
/// A flood of new keys must not become a flood of requests.
const MOST_REQUESTS: u32 = 1024;
const LATE: &str = "it did not answer in time";

/// A store, with its health. Any number of limits can use one.
#[derive(Clone)]
pub struct Sharing(Arc<Link>);

struct Link {
    store: Box<dyn Store>,
    settings: SharingSettings,
    meter: Meter,
    signal: Signal,
    /// When to try the store again. Zero while it answers.
    retry_at: AtomicU64,
    requests: AtomicU32,
}

/// One request to the store, counted until it is dropped.
struct Request(Arc<Link>);

impl Drop for Request {
    fn drop(&mut self) {
        self.0.requests.fetch_sub(1, Relaxed);
    }
}

impl Sharing {
    /// Shares limits through `store`, which reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        store: impl Store,
        settings: SharingSettings,
    ) -> Result<Sharing, SettingError> {
        settings.validate()?;
        let resource = resource.into();
        let (meter, signal) = (Meter::continuing(&resource, "store"), resource.signal());
        let (retry_at, requests) = Default::default();
        Ok(Sharing(Arc::new(Link {
            store: Box::new(store),
            settings,
            meter,
            signal,
            retry_at,
            requests,
        })))
    }

    /// The same for clones.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    fn is_up(&self) -> bool {
        self.0.retry_at.load(Relaxed) == 0
    }

    /// Leave to make a request, unless too many are under way or a failed store is not due yet.
    fn request(&self, now: Tick) -> Option<Request> {
        let due = |at| if at == 0 { Some(0) } else { (at <= now.0).then_some((now + RETRY).0) };
        self.0.retry_at.fetch_update(Relaxed, Relaxed, due).ok()?;
        self.0
            .requests
            .fetch_update(Relaxed, Relaxed, |n| (n < MOST_REQUESTS).then_some(n + 1))
            .ok()?;
        Some(Request(self.0.clone()))
    }
}

impl Request {
    async fn send(self, ask: LeaseRequest) -> Result<Grant, BoxError> {
        let link = &*self.0;
        let mut lease = link.store.lease(ask);
        let mut result = tokio::time::timeout(link.settings.timeout, &mut lease).await;
        let is_in_time = result.is_ok();
        if !is_in_time {
            link.fail(LATE);
            result = tokio::time::timeout(GRACE, lease).await;
        }
        let result = result.unwrap_or_else(|_| Err(LATE.into()));
        link.meter.count(if result.is_ok() { Event::Success } else { Event::Failure });
        match &result {
            Ok(_) if is_in_time => {
                if link.retry_at.swap(0, Relaxed) != 0 {
                    link.signal.set(Status::healthy());
                }
            }
            // A store that is only slow stays out of use, but this may have been the connecting.
            Ok(_) => {
                link.retry_at.fetch_min((Tick::now() + link.settings.timeout).0, Relaxed);
            }
            Err(error) => link.fail(&error.to_string()),
        }
        result
    }
}

impl Link {
    fn fail(&self, reason: &str) {
        if self.retry_at.compare_exchange(0, (Tick::now() + RETRY).0, Relaxed, Relaxed).is_ok() {
            self.signal.set(Status::down(format!("rate limits are not shared: {reason}")));
        }
    }
}

impl std::fmt::Debug for Sharing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sharing").field(&self.0.settings).finish()
    }
}
