//! A rate limit as a policy: what a request claims, and the short way for a single limit.

use std::time::Duration;

use seawall_core::admit::{Admission, Policy, Reservation, Reserve};
use seawall_core::key::{KeyText, Keys};
use seawall_core::key_map::Key;
use seawall_core::meter::Event;
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Rejection, turn};
use smallvec::smallvec;

use crate::claim::{Claim, Obstacle};
use crate::claims::Claims;
use crate::limits::Limits;
use crate::permit::Holding;
use crate::scope::Scope;
use crate::update::State;
use crate::usage::Demand;
use crate::{RateLimit, RatePermit, RateWait};

impl<K> RateLimit<K> {
    pub(crate) fn claims<Req>(&self, request: &Req) -> Result<Claims, Rejection>
    where
        K: Keys<Req>,
    {
        self.claims_on(self.root.state.load(), request)
    }

    fn claims_on<Req>(&self, state: Shared<State>, request: &Req) -> Result<Claims, Rejection>
    where
        K: Keys<Req>,
    {
        let mut claims = Claims {
            limits: Limits { state, hook: self.hook.clone() },
            list: Default::default(),
            cost: self.keys.cost(request),
        };
        for (index, limit) in claims.limits.state.limits.iter().enumerate() {
            let needs_text = limit.settings.shared || self.hook.is_some();
            let mut text = needs_text.then(KeyText::default);
            let scope = match &mut text {
                Some(text) => limit.scope(&self.keys, request, text),
                None => limit.key_only(&self.keys, request),
            };
            match scope {
                Scope::Outside => {}
                Scope::Denied => limit.denial().map_or(Ok(()), Err)?,
                Scope::Inside(key) => {
                    let text = key.and(text.as_ref()).map(|text| text.as_bytes().into());
                    let leases = limit.leases.upgrade();
                    claims.list.push(Claim { text, leases, ..Claim::local(index, key) });
                }
            }
        }
        // Keys first, so that one flooding key never holds everybody's tokens, even briefly.
        claims.list.sort_by_key(|claim| (claim.key.is_none(), claim.leases.is_some()));
        Ok(claims)
    }

    #[inline(never)]
    fn admit_any<Req>(
        &self,
        state: Shared<State>,
        request: &Req,
        now: Tick,
    ) -> Admission<RatePermit, RateWait>
    where
        K: Keys<Req>,
    {
        self.claims_on(state, request).map_or_else(Admission::Reject, |claims| claims.decide(now))
    }
}

/// Decides on a call whose only limit has no tokens yet.
#[cold]
fn wait_for_only(
    state: Shared<State>,
    key: Option<Key>,
    cost: u32,
    now: Tick,
) -> Admission<RatePermit, RateWait> {
    Claims { limits: Limits { state, hook: None }, list: smallvec![Claim::local(0, key)], cost }
        .decide(now)
}

impl<Req, K: Keys<Req>> Policy<Req> for RateLimit<K> {
    type Permit = RatePermit;
    type Wait = RateWait;

    /// One limit that decides at once, which is the usual case, needs no list of claims.
    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<RatePermit, RateWait> {
        let (state, now) = (self.root.state.load(), Tick::now());
        turn::offer_call_time(now);
        let (true, None, [limit]) = (state.is_simple, &self.hook, &*state.limits) else {
            return self.admit_any(state, request, now);
        };
        let mut key = match limit.key_only(&self.keys, request) {
            Scope::Outside => return Admission::Go(None),
            Scope::Denied => return limit.denial().map_or(Admission::Go(None), Admission::Reject),
            Scope::Inside(key) => key,
        };
        let (quota, cost) = (limit.quota_of(key), self.keys.cost(request));
        match limit.take(&mut key, quota, Demand { cost: cost.into(), now, latest: now }) {
            Ok(_) => {
                state.meter.count(Event::Admitted);
                Admission::Go(limit.obeys().then(|| RatePermit(Holding::OnlyLimit(state))))
            }
            Err(until) if until.0 - now.0 <= quota.wait => wait_for_only(state, key, cost, now),
            Err(until) => {
                limit.refusal(quota, until, now).map_or(Admission::Go(None), Admission::Reject)
            }
        }
    }
}

/// With back pressure, the service waits for as long as it takes, whatever `wait` says.
impl Reserve for RateLimit {
    type Permit = RatePermit;

    fn reserve(&self) -> Reservation<RatePermit> {
        let (Ok(mut claims), now) = (self.claims(&()), Tick::now()) else {
            return Reservation::Now(None);
        };
        match claims.take_all(None, now, true) {
            Ok(()) => Reservation::Now(claims.spend()),
            Err((_, Obstacle::Until(Tick::NEVER))) => {
                Reservation::retry_at(now + Duration::from_millis(5))
            }
            Err((_, Obstacle::Until(until))) => Reservation::retry_at(until),
            Err((_, Obstacle::Fetch(fetch))) => {
                let timeout = claims.store_timeout();
                Reservation::Later(Box::pin(async move {
                    tokio::time::timeout(timeout, fetch).await.ok().and(None)
                }))
            }
        }
    }
}
