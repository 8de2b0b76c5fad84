use std::sync::Arc;

use seawall_core::admit::AdmitLayer;
use seawall_core::key::{IPV6_PREFIX, NoKeys};
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError};

use crate::update::{Root, store_for};
use crate::{Charge, ChargeHook, RateLimitSettings, Sharing};

/// The layer of a [`RateLimit`], for the protocol `P`.
pub type RateLimitLayer<P, K = NoKeys> = AdmitLayer<RateLimit<K>, P>;

/// One or more limits that every call must pass. A refused call spends none of them. Clones, and
/// all layers made from them, share the tokens.
#[derive(Debug)]
pub struct RateLimit<K = NoKeys> {
    pub(crate) root: Shared<Root>,
    keeper: Option<Arc<Keeper>>,
    pub(crate) hook: Option<ChargeHook>,
    pub(crate) keys: K,
}

/// Lets go of the store with the last handle, as the root may linger. Only handles that start with
/// a store have one, so that the others are cloned without counting.
#[derive(Debug)]
struct Keeper(Shared<Root>);

impl Drop for Keeper {
    fn drop(&mut self) {
        self.0.let_go_of_store();
    }
}

impl<K: Clone> Clone for RateLimit<K> {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.with_keys(self.keys.clone())
    }
}

impl RateLimit {
    /// Limits on all calls together, which report as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
    ) -> Result<RateLimit, SettingError> {
        let limit = RateLimit::keyed(resource, limits, NoKeys)?;
        let has_key = limit.settings().iter().any(|limit| limit.key.is_some());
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
        RateLimit::new_with(resource, limits, keys, IPV6_PREFIX, None)
    }

    /// As [`keyed`](Self::keyed), with a store for the limits that are `shared`.
    pub fn with_store(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        keys: K,
        sharing: &Sharing,
    ) -> Result<RateLimit<K>, SettingError> {
        RateLimit::new_with(resource, limits, keys, IPV6_PREFIX, Some(sharing))
    }

    /// As [`with_store`](Self::with_store), for `keys` that count IPv6 addresses by `ipv6_prefix`,
    /// and not by 64.
    #[doc(hidden)]
    pub fn new_with(
        resource: impl Into<Resource>,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        keys: K,
        ipv6_prefix: u32,
        sharing: Option<&Sharing>,
    ) -> Result<RateLimit<K>, SettingError> {
        let settings: Vec<_> = limits.into_iter().collect();
        let sharing = store_for(&settings, sharing)?;
        let root =
            Shared::new(Root::empty(Meter::new(&resource.into(), "rate_limit"), ipv6_prefix));
        let keeper = sharing.map(|_| Arc::new(Keeper(root.clone())));
        let limit = RateLimit { root, keeper, hook: None, keys };
        limit.update_with(settings, ipv6_prefix, sharing).map(|()| limit)
    }

    /// The same limits, for requests in which `keys` finds the key.
    #[inline(always)]
    pub fn with_keys<L>(&self, keys: L) -> RateLimit<L> {
        let (root, keeper, hook) = (self.root.clone(), self.keeper.clone(), self.hook.clone());
        RateLimit { root, keeper, hook, keys }
    }

    pub(crate) fn map_keys<L>(self, change: impl FnOnce(K) -> L) -> RateLimit<L> {
        let RateLimit { root, keeper, hook, keys } = self;
        RateLimit { root, keeper, hook, keys: change(keys) }
    }

    /// Tells `hook` of every charge that is made through this handle and the layers made from it.
    /// It runs on the request's path.
    #[must_use]
    pub fn on_charge(self, hook: impl Fn(Charge<'_>) + Send + Sync + 'static) -> Self {
        self.with_hook(Some(ChargeHook::new(hook)))
    }

    /// As [`on_charge`](Self::on_charge), with a hook that is kept elsewhere, or with none.
    #[inline]
    #[must_use]
    #[doc(hidden)]
    pub fn with_hook(mut self, hook: Option<ChargeHook>) -> Self {
        self.hook = hook;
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
        self.root.state.load().limits.iter().map(|limit| limit.ledger.table.keys()).sum()
    }
}
