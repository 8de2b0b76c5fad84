use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::admit::AdmitLayer;
use seawall_core::key::{KeyBy, KeyText, NoKeys};
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError, shareable};

use crate::claim::Claim;
use crate::limit::Limit;
use crate::shared::Leases;
use crate::{RateLimitSettings, Sharing};

/// The layer of a [`RateLimit`], for the protocol `P`.
pub type RateLimitLayer<P, K = NoKeys> = AdmitLayer<RateLimit<K>, P>;

/// One or more limits that every call must pass. A refused call spends none of them. Clones, and
/// all layers made from them, share the tokens.
#[derive(Clone, Debug)]
pub struct RateLimit<K = NoKeys> {
    pub(crate) core: Core,
    pub(crate) keys: K,
}

/// All of a [`RateLimit`] that does not depend on the request's type.
#[derive(Clone, Debug)]
pub(crate) struct Core {
    pub(crate) state: Shared<State>,
    /// Apart from the state, which may linger, and so holds no connections and no user code.
    pub(crate) extras: Option<Arc<Extras>>,
}

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) limits: Box<[Limit]>,
    /// Whether there is one limit, and a call that passes it has no key or place to remember.
    pub(crate) is_simple: bool,
    pub(crate) meter: Meter,
    /// The IPv6 prefix that overrides are spelt with. Its lock makes updates take turns.
    prefix: Mutex<u32>,
}

shareable!(State);

type Hook = dyn Fn(Charge<'_>) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// By limit.
    pub(crate) leases: Vec<Option<Arc<Leases>>>,
    hook: Option<Arc<Hook>>,
}

/// What became of a call's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChargeKind {
    /// They were spent.
    Spent,
    /// This limit refused them.
    Refused,
    /// They were given back by hand.
    Refunded,
}

/// One key's use of one limit, for billing.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Charge<'a> {
    /// The limit's name.
    pub limit: &'a str,
    /// The key, if the limit and the request have one.
    pub key: Option<Cow<'a, str>>,
    /// How many tokens.
    pub cost: u32,
    /// What became of them.
    pub kind: ChargeKind,
}

/// A key as a person writes it, spelt as requests have it.
pub(crate) fn spelt(key: &str, by: Option<&KeyBy>, prefix: u32) -> KeyText {
    let mut text = KeyText::default();
    let address = key.split('/').next().and_then(|address| address.parse::<IpAddr>().ok());
    match (by, address) {
        (Some(KeyBy::Ip), Some(address)) => text.push_address(address, prefix),
        (Some(KeyBy::Host), _) => text.push(key.to_ascii_lowercase().as_bytes()),
        _ => text.push(key.as_bytes()),
    }
    text
}

impl RateLimit {
    /// Limits on all calls together, which report as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
    ) -> Result<RateLimit, SettingError> {
        let limit = RateLimit::keyed(resource, limits, NoKeys)?;
        let has_key = limit.core.state.limits.iter().any(|limit| limit.settings.key.is_some());
        SettingError::require(!has_key, "key", "needs `RateLimit::keyed`").map(|()| limit)
    }
}

impl<K> RateLimit<K> {
    /// Limits of which those with a `key` apply to each value that `keys` finds for it.
    pub fn keyed(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        keys: K,
    ) -> Result<RateLimit<K>, SettingError> {
        RateLimit::with_store(resource, limits, keys, None)
    }

    /// As [`keyed`](Self::keyed), with a store for the limits that are `shared`.
    pub fn with_store(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        keys: K,
        sharing: Option<&Sharing>,
    ) -> Result<RateLimit<K>, SettingError> {
        let settings: Vec<_> = limits.into_iter().collect();
        RateLimitSettings::validate_all(&settings)?;
        let is_shared = settings.iter().any(|limit| limit.shared);
        SettingError::require(
            !is_shared || sharing.is_some(),
            "shared",
            "needs a store, such as Redis",
        )?;

        let meter = Meter::new(&resource.into(), "rate_limit");
        let limits: Box<[_]> =
            settings.iter().map(|it| Limit::new(it.clone(), &meter)).collect::<Result<_, _>>()?;
        let leases = |limit: &Limit| {
            Some(Arc::new(Leases::new(sharing.filter(|_| limit.settings.shared)?, limit)))
        };
        let extras = is_shared
            .then(|| Arc::new(Extras { leases: limits.iter().map(leases).collect(), hook: None }));
        let has_nothing_to_remember = |limit: &Limit| {
            limit.settings.concurrency.is_none() && !(limit.obeys() && limit.settings.key.is_some())
        };
        let is_simple = matches!(&*limits, [only] if has_nothing_to_remember(only));
        let state = Shared::new(State { limits, is_simple, meter, prefix: Mutex::new(64) });
        let limit = RateLimit { core: Core { state, extras }, keys };
        limit.update(settings).map(|()| limit)
    }

    /// Changes the limits' `rate`, `burst`, `wait`, `warm_up`, `concurrency` and `overrides`. What
    /// is spent stays spent. If anything else differs, or is invalid, nothing changes.
    pub fn update(
        &self,
        limits: impl IntoIterator<Item = RateLimitSettings>,
    ) -> Result<(), SettingError> {
        self.update_for(limits, None)
    }

    /// As [`update`](Self::update), for keys that count IPv6 addresses by this `prefix`, not by 64.
    pub fn update_for(
        &self,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        prefix: Option<u32>,
    ) -> Result<(), SettingError> {
        let (settings, state) = (limits.into_iter().collect::<Vec<_>>(), &self.core.state);
        RateLimitSettings::validate_all(&settings)?;
        let mut pairs = state.limits.iter().zip(&settings);
        let fits = state.limits.len() == settings.len()
            && pairs.clone().all(|(limit, new)| limit.can_become(new));
        SettingError::require(
            fits,
            "rate_limit",
            "can change only its numbers while it is in use",
        )?;
        let mut current = state.prefix.lock();
        *current = prefix.unwrap_or(*current);
        pairs.try_for_each(|(limit, new)| {
            limit.set_numbers(new, |key| spelt(key, new.key.as_ref(), *current).as_bytes().into())
        })
    }

    /// The same limits, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> RateLimit<L> {
        RateLimit { core: self.core.clone(), keys }
    }

    /// Tells `hook` of every charge that is made through this handle and the layers made from it.
    /// It runs on the request's path.
    #[must_use]
    pub fn on_charge(mut self, hook: impl Fn(Charge<'_>) + Send + Sync + 'static) -> Self {
        Arc::make_mut(self.core.extras.get_or_insert_default()).hook = Some(Arc::new(hook));
        self
    }

    /// The layer, for services that speak `protocol`.
    pub fn layer<P>(&self, protocol: P) -> RateLimitLayer<P, K>
    where
        K: Clone,
    {
        AdmitLayer::new(self.clone(), protocol)
    }

    /// How many keys have state.
    pub fn tracked_keys(&self) -> usize {
        self.core.state.limits.iter().map(|limit| limit.table.keys()).sum()
    }
}

impl Core {
    pub(crate) fn prefix(&self) -> u32 {
        *self.state.prefix.lock()
    }

    #[inline]
    pub(crate) fn leases(&self, index: usize) -> Option<&Arc<Leases>> {
        self.extras.as_ref()?.leases.get(index)?.as_ref()
    }

    #[inline]
    pub(crate) fn bill(&self, claim: &Claim, cost: u32, kind: ChargeKind) {
        if let Some(hook) = self.extras.as_ref().and_then(|extras| extras.hook.as_ref()) {
            let key = claim.shown_key().map(String::from_utf8_lossy);
            hook(Charge { limit: &self.state.limits[claim.index].name, key, cost, kind });
        }
    }
}

impl fmt::Debug for Extras {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extras").finish_non_exhaustive()
    }
}

/// Keys can be secrets, so this does not show it.
impl fmt::Debug for Charge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} of {}", self.kind, self.cost, self.limit)
    }
}
