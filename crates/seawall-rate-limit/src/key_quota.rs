//! A key's quota outside any layer.

use std::future::poll_fn;

use seawall_core::admit::{Admission, Wait};
use seawall_core::key::{KeyBy, KeyText, Keys};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Rejection};

use crate::claim::Claim;
use crate::claims::Claims;
use crate::spelling::spelt;
use crate::{ChargeKind, RateLimit};

/// Stands for requests that are a cost, and have a given key.
#[derive(Clone)]
struct Given<'a> {
    key: &'a str,
    prefix: u32,
}

struct Spend {
    cost: u32,
}

impl Keys<Spend> for Given<'_> {
    fn write_key(&self, _: &Spend, by: &KeyBy, _: Option<&str>, text: &mut KeyText) -> bool {
        text.push(spelt(self.key, Some(by), self.prefix).as_bytes());
        true
    }

    fn cost(&self, spend: &Spend) -> u32 {
        spend.cost
    }
}

/// One key's standing with the limits of a [`RateLimit`], for use outside a layer.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::{Rate, key::{KeyBy, NoKeys}};
/// use seawall_rate_limit::{RateLimit, RateLimitSettings};
///
/// let each_user = RateLimitSettings::new(Rate::per_hour(100)).key(KeyBy::Custom("user".into()));
/// let limit = RateLimit::keyed("words", [each_user], NoKeys)?;
///
/// let quota = limit.for_key("user-7");
/// quota.take(60).await?;
/// quota.refund(10);
/// assert_eq!(quota.remaining(), 50);
/// # Ok(()) }
/// ```
pub struct KeyQuota<'a> {
    limit: RateLimit<Given<'a>>,
    only: Option<&'a str>,
}

impl<K> RateLimit<K> {
    /// The standing of `key`. Limits without a key count too.
    pub fn for_key<'a>(&self, key: &'a str) -> KeyQuota<'a> {
        KeyQuota {
            limit: self.with_keys(Given { key, prefix: self.root.state.load().prefix }),
            only: None,
        }
    }
}

impl<'a> KeyQuota<'a> {
    /// Narrows it to the limit with this `name`, where a list has limits with different keys.
    #[must_use]
    pub fn of(self, name: &'a str) -> KeyQuota<'a> {
        KeyQuota { only: Some(name), ..self }
    }

    fn claims(&self, cost: u32) -> Result<Claims, Rejection> {
        let mut claims = self.limit.claims(&Spend { cost })?;
        let limits = &claims.limits;
        claims.list.retain(|claim| self.only.is_none_or(|name| *limits.of(claim).name == *name));
        Ok(claims)
    }

    /// How many tokens could be taken now. It spends none. For a shared limit, this is only what
    /// this process knows: see [`remaining_everywhere`](Self::remaining_everywhere).
    pub fn remaining(&self) -> u64 {
        let Ok(claims) = self.claims(0) else { return 0 };
        let (limits, now) = (&claims.limits, Tick::now());
        let left = |claim: &Claim| {
            limits.of(claim).ledger.remaining(claim.key, &limits.local_quota(claim), now)
        };
        claims.list.iter().map(left).min().unwrap_or(u64::MAX)
    }

    /// As [`remaining`](Self::remaining), but it asks the store about shared limits.
    pub async fn remaining_everywhere(&self) -> Result<u64, BoxError> {
        let (claims, mut least) = (self.claims(0)?, u64::MAX);
        for claim in &claims.list {
            let limit = claims.limits.of(claim);
            let quota = claims.limits.quota(claim);
            least = least.min(match &claim.leases {
                Some(leases) => leases.remaining(claim, quota).await?,
                None => limit.ledger.remaining(claim.key, &quota, Tick::now()),
            });
        }
        Ok(least)
    }

    /// Spends `cost` tokens, waiting for them as a call would.
    pub async fn take(&self, cost: u32) -> Result<(), Rejection> {
        match self.claims(cost)?.decide(Tick::now()) {
            Admission::Go(_) => Ok(()),
            Admission::Wait(mut wait) => poll_fn(|cx| wait.poll_wait(&(), cx)).await.map(drop),
            Admission::Reject(rejection) => Err(rejection),
        }
    }

    /// Gives back `cost` tokens, as far as any are spent. A store gets them in the background.
    pub fn refund(&self, cost: u32) {
        let Ok(claims) = self.claims(cost) else { return };
        let (limits, now) = (&claims.limits, Tick::now());
        for claim in &claims.list {
            let limit = limits.of(claim);
            limit.ledger.refund(claim.key, &limits.local_quota(claim), cost.into(), None, now);
            if let Some(leases) = &claim.leases {
                leases.give_to_store(claim, limits.quota(claim), cost);
            }
            limits.bill(claim, cost, ChargeKind::Refunded);
        }
    }
}
