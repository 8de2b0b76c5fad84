//! Changing the list of limits while calls use it.

use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::{SettingError, shareable};

use crate::likeness::predecessors;
use crate::limit::Limit;
use crate::shared::Leases;
use crate::{RateLimit, RateLimitSettings, Sharing};

/// What all clones of a [`RateLimit`] share.
#[derive(Debug)]
pub(crate) struct Root {
    pub(crate) state: Live<State>,
    /// Its lock makes updates take turns.
    store: Mutex<Option<Connected>>,
}

shareable!(Root);

/// One version of the limits. A call keeps the one that it began with.
#[derive(Debug)]
pub(crate) struct State {
    pub(crate) limits: Box<[Limit]>,
    /// Whether there is one local limit, and a call that passes it has nothing to remember.
    pub(crate) is_simple: bool,
    pub(crate) meter: Meter,
    /// The IPv6 prefix that keys written by hand are spelt with.
    pub(crate) prefix: u32,
}

shareable!(State);

#[derive(Debug)]
struct Connected {
    sharing: Sharing,
    _leases: Vec<Arc<Leases>>,
}

/// Checks the limits, and gives the store if any of them uses it.
pub(crate) fn store_for<'a>(
    limits: &[RateLimitSettings],
    sharing: Option<&'a Sharing>,
) -> Result<Option<&'a Sharing>, SettingError> {
    RateLimitSettings::validate_all(limits)?;
    let is_shared = limits.iter().any(|limit| limit.shared);
    let has_store = !is_shared || sharing.is_some();
    SettingError::require(has_store, "shared", "needs a store, such as Redis")?;
    Ok(sharing.filter(|_| is_shared))
}

impl Root {
    pub(crate) fn empty(meter: Meter, prefix: u32) -> Root {
        let state = State { limits: Box::default(), is_simple: false, meter, prefix };
        Root { state: Live::new(state), store: Mutex::new(None) }
    }

    pub(crate) fn let_go_of_store(&self) {
        let store = self.store.lock().take();
        drop(store);
    }

    fn apply(
        &self,
        store: &mut Option<Connected>,
        settings: Vec<RateLimitSettings>,
        prefix: u32,
        sharing: Option<&Sharing>,
    ) -> Result<(), SettingError> {
        let (sharing, old) = (store_for(&settings, sharing)?, self.state.load());
        if old.limits.iter().map(|limit| &limit.settings).eq(&settings)
            && old.prefix == prefix
            && store.as_ref().map(|it| it.sharing.id()) == sharing.map(Sharing::id)
        {
            return Ok(());
        }
        let earlier = predecessors(&old.limits, &settings);
        let build = |(new, earlier)| Limit::new(new, earlier, &old.meter, prefix, sharing);
        let (limits, leases): (Vec<_>, Vec<_>) =
            settings.into_iter().zip(earlier).map(build).unzip();
        let has_nothing_to_remember =
            |limit: &Limit| !(limit.has_places() || limit.obeys() && limit.settings.key.is_some());
        let is_simple =
            sharing.is_none() && matches!(&*limits, [only] if has_nothing_to_remember(only));
        self.state.set(State {
            limits: limits.into(),
            is_simple,
            meter: old.meter.clone(),
            prefix,
        });
        let _leases = leases.into_iter().flatten().collect();
        *store = sharing.map(|sharing| Connected { sharing: sharing.clone(), _leases });
        Ok(())
    }
}

impl<K> RateLimit<K> {
    /// Replaces the limits, for all clones and layers. If any is invalid, nothing changes.
    ///
    /// A limit continues the earlier one with its `name`, or else with its `key` and `paths`,
    /// wherever that was in the list: what is spent stays spent, even under another algorithm, and
    /// calls that hold a place stay counted. One that gains or loses its `key` starts afresh, and a
    /// new `concurrency` counts only later calls. Calls that wait keep their turns.
    ///
    /// The IPv6 prefix stays, and so does the store while any limit is `shared`.
    pub fn update(
        &self,
        limits: impl IntoIterator<Item = RateLimitSettings>,
    ) -> Result<(), SettingError> {
        let (limits, mut store) = (limits.into_iter().collect(), self.root.store.lock());
        let sharing = store.as_ref().map(|store| store.sharing.clone());
        let prefix = self.root.state.load().prefix;
        self.root.apply(&mut store, limits, prefix, sharing.as_ref())
    }

    /// As [`update`](Self::update), with all that [`new_with`](Self::new_with) takes.
    #[doc(hidden)]
    pub fn update_with(
        &self,
        limits: impl IntoIterator<Item = RateLimitSettings>,
        ipv6_prefix: u32,
        sharing: Option<&Sharing>,
    ) -> Result<(), SettingError> {
        let limits = limits.into_iter().collect();
        self.root.apply(&mut self.root.store.lock(), limits, ipv6_prefix, sharing)
    }

    /// The limits now.
    pub fn settings(&self) -> Vec<RateLimitSettings> {
        self.root.state.load().limits.iter().map(|limit| limit.settings.clone()).collect()
    }

    /// Lets go of the store, for a handle that is no longer used. Until the next
    /// [`update_with`](Self::update_with), shared limits count in this process only.
    ///
    /// Dropping the last handle does this too, if it was built with a shared limit.
    #[doc(hidden)]
    pub fn stand_down(&self) {
        self.root.let_go_of_store();
    }
}
