//! A token bucket, for all calls together or for each key.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::{BoxError, Rate};
//! use seawall_rate_limit::{RateLimit, RateLimitSettings};
//! use tower::{Service, ServiceBuilder};
//!
//! let limit = RateLimit::new("sms", [RateLimitSettings::new(Rate::per_minute(5)).burst(1)])?;
//! let mut service = ServiceBuilder::new()
//!     .layer(limit.layer())
//!     .service_fn(|text: &'static str| async move { Ok::<_, BoxError>(text.len()) });
//!
//! assert!(service.call("hello").await.is_ok());
//! assert!(service.call("again").await.is_err());
//! # Ok(()) }
//! ```
//!
//! Over any span of time it admits at most `burst + rate x span` calls.

#![forbid(unsafe_code)]

mod bucket;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy, Reservation, Reserve};
use seawall_core::key::{KeyBy, Keys, NoKeys};
use seawall_core::key_map::{KeyMap, Worth};
use seawall_core::meter::{Event, Meter};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Plain, RejectionKind, Resource, SettingError, shareable, turn};

use bucket::{Bucket, SharedBucket};
pub use settings::RateLimitSettings;

/// The layer of a [`RateLimit`]. It fits any protocol, as it reads no response.
pub type RateLimitLayer<K = NoKeys> = AdmitLayer<RateLimit<K>, Plain>;

/// One or more limits that every call must pass. A refused call spends none of them. Clones, and
/// all layers made from them, share the tokens.
#[derive(Clone, Debug)]
pub struct RateLimit<K = NoKeys> {
    state: Shared<State>,
    keyed: Option<Arc<[Keyed]>>,
    keys: K,
}

#[derive(Debug)]
struct State {
    global: Box<[SharedBucket]>,
    meter: Meter,
}

shareable!(State);

#[derive(Debug)]
struct Keyed {
    bucket: Bucket,
    by: KeyBy,
    /// When each key's bucket is full again, and whether the key has been refused since it was.
    table: KeyMap<(Tick, bool)>,
}

impl Keyed {
    fn with<Req, R>(
        &self,
        keys: &impl Keys<Req>,
        request: &Req,
        now: Tick,
        visit: impl FnOnce(&mut (Tick, bool)) -> R,
    ) -> R {
        let worth = |&(full_at, refused): &(Tick, bool)| match () {
            () if full_at <= now => Worth::Idle,
            () if refused => Worth::Pinned,
            () => Worth::Active(full_at.0),
        };
        self.table.with(self.table.key_of(keys, request, &self.by), Default::default, worth, visit)
    }
}

impl RateLimit {
    /// Limits on all calls together, which report as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
    ) -> Result<RateLimit, SettingError> {
        let limit = RateLimit::keyed(resource, limits, NoKeys)?;
        SettingError::require(limit.keyed.is_none(), "key", "needs `RateLimit::keyed`")?;
        Ok(limit)
    }
}

impl<K> RateLimit<K> {
    /// Limits of which those with a `key` apply to each value that `keys` finds for it.
    pub fn keyed(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        keys: K,
    ) -> Result<RateLimit<K>, SettingError> {
        let limits: Vec<_> = limits.into_iter().collect();
        RateLimitSettings::validate_all(&limits)?;
        let observe_only = limits.iter().any(|limit| limit.observe_only);
        let meter = Meter::new(&resource.into(), "rate_limit").observe_only(observe_only);
        let (mut global, mut keyed) = (Vec::new(), Vec::new());
        for limit in limits {
            let bucket = limit.bucket()?;
            match limit.key {
                None => global.push(SharedBucket::new(bucket)),
                Some(by) => {
                    let table = KeyMap::new(limit.max_keys as usize, meter.clone());
                    keyed.push(Keyed { bucket, by, table });
                }
            }
        }
        let keyed = (!keyed.is_empty()).then(|| keyed.into());
        Ok(RateLimit { state: Shared::new(State { global: global.into(), meter }), keyed, keys })
    }

    /// The layer.
    pub fn layer(&self) -> RateLimitLayer<K>
    where
        K: Clone,
    {
        AdmitLayer::new(self.clone(), Plain::new())
    }

    /// The same limits, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> RateLimit<L> {
        RateLimit { state: self.state.clone(), keyed: self.keyed.clone(), keys }
    }

    /// How many keys have state.
    pub fn tracked_keys(&self) -> usize {
        self.keyed.iter().flat_map(|all| all.iter()).map(|keyed| keyed.table.keys()).sum()
    }

    /// Takes a token from every limit, or says how long until one that refuses has one.
    #[inline]
    fn take<Req>(&self, request: &Req, now: Tick) -> Result<(), Duration>
    where
        K: Keys<Req>,
    {
        let keyed = self.keyed.as_deref().unwrap_or_default();
        let refund = |keyed: &[Keyed], global: &[SharedBucket]| {
            global.iter().for_each(SharedBucket::refund);
            for limit in keyed {
                limit.with(&self.keys, request, now, |it| it.0 = limit.bucket.refund(it.0));
            }
        };
        // Keys first, so that one flooding key never holds everybody's tokens, even briefly.
        for (index, limit) in keyed.iter().enumerate() {
            let taken = limit.with(&self.keys, request, now, |(full_at, refused)| {
                let taken = limit.bucket.take(*full_at, now);
                *refused = taken.is_err() || (*refused && *full_at > now);
                taken.map(|later| *full_at = later)
            });
            taken.inspect_err(|_| refund(&keyed[..index], &[]))?;
        }
        let global = &self.state.global;
        for (index, bucket) in global.iter().enumerate() {
            bucket.take(now).inspect_err(|_| refund(keyed, &global[..index]))?;
        }
        Ok(())
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for RateLimit<K> {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline]
    fn admit(&self, request: &Req) -> Admission<(), NoWait<()>> {
        let (meter, now) = (&self.state.meter, Tick::now());
        turn::offer_call_time(now);
        match self.take(request, now) {
            Ok(()) => Admission::grant(meter, ()),
            Err(wait) => {
                let rejection = meter.rejection(RejectionKind::RateLimited);
                Admission::refuse(meter, rejection.with_retry_after(wait))
            }
        }
    }
}

impl Reserve for RateLimit {
    type Permit = ();

    fn reserve(&self) -> Reservation<()> {
        let (meter, now) = (&self.state.meter, Tick::now());
        match self.take(&(), now) {
            Ok(()) => meter.count(Event::Admitted),
            Err(_) if meter.observes() => meter.count(Event::WouldReject),
            Err(wait) => return Reservation::retry_at(now + wait),
        }
        Reservation::Now(None)
    }
}
