//! The tokens that this process has taken from the store ahead of need, and the refusals that it
//! remembers. Most decisions are made here, with no round trip.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use seawall_core::BoxError;
use seawall_core::key_map::{Key, KeyMap};
use seawall_core::meter::{Event, Meter};
use seawall_core::time::Tick;
use tokio::sync::watch;

use super::lease::Lease;
use super::{LeaseRequest, OnFailure, Request, Sharing};
use crate::claim::Claim;
use crate::{Quota, RateLimitSettings};

/// Ends when a request to the store does.
pub(crate) type Fetch = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

/// What a call gets from a shared limit.
pub(crate) enum Leased {
    Granted,
    /// Tokens come at this time.
    Refused(Tick),
    /// Ask again after this.
    Pending(Fetch),
    /// The store does not answer, and the local limit decides.
    Local,
    /// The store does not answer, and everything passes.
    Waived,
}

#[derive(Debug)]
pub(crate) struct Leases {
    pub(super) sharing: Sharing,
    identity: Arc<str>,
    pub(super) table: KeyMap<Lease>,
    meter: Meter,
}

impl Leases {
    /// The `earlier` leases if they are from the same count in the same store, or else new ones.
    pub(crate) fn following(
        earlier: Option<Arc<Leases>>,
        sharing: &Sharing,
        settings: &RateLimitSettings,
        meter: &Meter,
    ) -> Arc<Leases> {
        let (resource, now) = (meter.resource(), Tick::now());
        let identity: Arc<str> =
            format!("{}.{}:{}", resource.side().name(), resource.name(), settings.identity())
                .into();
        match earlier.filter(|it| it.sharing.id() == sharing.id() && it.identity == identity) {
            Some(leases) => {
                leases.table.set_capacity(settings.capacity(), |lease| lease.worth(now));
                leases
            }
            None => Arc::new(Leases {
                sharing: sharing.clone(),
                identity,
                table: KeyMap::new(settings.capacity(), meter.clone()),
                meter: meter.clone(),
            }),
        }
    }

    /// How long a call waits for the store. Timers fire late, so it is a little under the setting.
    pub(crate) fn timeout(&self) -> Duration {
        let timeout = self.sharing.0.settings.timeout;
        timeout - (timeout / 10).min(Duration::from_millis(5))
    }

    pub(crate) fn local_part(&self, quota: Quota) -> Quota {
        quota.part(self.sharing.0.settings.local_share.fraction())
    }

    pub(super) fn key(&self, claim: &Claim) -> Option<Key> {
        claim.text.as_ref().map(|text| self.table.key(text))
    }

    pub(super) fn ask(&self, claim: &Claim, quota: Quota) -> LeaseRequest {
        let (limit, key) = (self.identity.clone(), claim.text.clone());
        LeaseRequest { limit, key, algorithm: quota.algorithm, quota, least: 0, most: 0, refund: 0 }
    }

    /// With `may_wait` unset, the call has waited for the store as long as it may.
    pub(crate) fn take(
        self: &Arc<Self>,
        claim: &Claim,
        quota: Quota,
        cost: u32,
        now: Tick,
        may_wait: bool,
    ) -> Leased {
        let (cost, mut key, mut start) = (u64::from(cost), self.key(claim), None);
        if cost > quota.dearest() {
            return Leased::Refused(Tick::NEVER);
        }
        let leased = self.table.with(
            &mut key,
            Lease::default,
            |lease| lease.worth(now),
            |lease| {
                if cost == 0 || (now < lease.lapses && lease.tokens >= cost) {
                    lease.tokens -= cost;
                    return Some(Leased::Granted);
                }
                if now < lease.ask_again && cost >= lease.refused_cost {
                    return Some(Leased::Refused(lease.refilled.max(lease.ask_again)));
                }
                let fetch = lease.fetch().or_else(|| {
                    let request = self.sharing.request(now)?;
                    let (done, fetch) = watch::channel(());
                    lease.size = lease.next_size(&quota, now);
                    // Calls that the last lease left waiting need theirs too.
                    let most = lease.size.max(cost + std::mem::take(&mut lease.wanted));
                    start = Some((
                        request,
                        LeaseRequest { least: cost, most, ..self.ask(claim, quota) },
                        done,
                    ));
                    lease.size = lease.size.max(1);
                    Some(lease.fetch.insert(fetch).clone())
                });
                let fetch = fetch.filter(|_| may_wait && self.sharing.is_up())?;
                lease.wanted += if start.is_some() { 0 } else { cost };
                Some(Leased::Pending(Box::pin(ended(Some(fetch)))))
            },
        );
        if let Some((request, ask, done)) = start {
            spawn(self.clone().fetch(key, request, ask, done));
        }
        leased.unwrap_or_else(|| self.without_store(now))
    }

    fn without_store(&self, now: Tick) -> Leased {
        self.meter.count(Event::Unshared);
        match self.sharing.0.settings.on_failure {
            OnFailure::Local => Leased::Local,
            OnFailure::Allow => Leased::Waived,
            OnFailure::Deny => Leased::Refused(now + super::RETRY),
        }
    }

    async fn fetch(
        self: Arc<Self>,
        key: Option<Key>,
        request: Request,
        ask: LeaseRequest,
        done: watch::Sender<()>,
    ) {
        let grant = request.send(ask.clone()).await;
        self.table.existing(key, |lease| {
            lease.forget(&done);
            let wanted = std::mem::take(&mut lease.wanted);
            let Ok(grant) = grant else { return };
            if grant.tokens >= ask.most {
                lease.wanted = wanted.saturating_sub(grant.tokens.saturating_sub(ask.least));
            }
            lease.accept(&ask, grant, Tick::now());
        });
    }

    pub(crate) async fn remaining(&self, claim: &Claim, quota: Quota) -> Result<u64, BoxError> {
        ended(self.table.existing(self.key(claim), |lease| lease.fetch()).flatten()).await;
        let now = Tick::now();
        let request = self.sharing.request(now).ok_or("the store is not answering")?;
        let leased = self
            .table
            .existing(self.key(claim), |lease| if now < lease.lapses { lease.tokens } else { 0 });
        Ok(request.send(self.ask(claim, quota)).await?.remaining + leased.unwrap_or(0))
    }
}

pub(super) async fn ended(fetch: Option<watch::Receiver<()>>) {
    if let Some(mut fetch) = fetch {
        let _ = fetch.changed().await;
    }
}

/// Outside a runtime the request is dropped, and whoever waits for it goes on.
pub(super) fn spawn(task: impl Future<Output: Send> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(task);
    }
}
