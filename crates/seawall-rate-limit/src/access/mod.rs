//! Who may call at all.

mod bans;
mod lists;
mod settings;

use std::net::IpAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy};
use seawall_core::key::Keys;
use seawall_core::key_map::{Key, KeyMap};
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Plain, RejectionKind, Resource, SettingError, shareable};

use crate::spelling::spelt;
use bans::Bans;
use lists::{Lists, address_key};
pub use settings::AccessSettings;

/// The layer of an [`AccessList`]. It fits any protocol, as it reads no response.
pub type AccessLayer<K> = AdmitLayer<AccessList<K>, Plain>;

/// Allow and deny lists, and bans for a while. A caller whose address is unknown is in no allowed
/// network, and might be in any denied one.
///
/// ```
/// use seawall_core::key::KeyBy;
/// use seawall_rate_limit::{AccessList, AccessSettings};
///
/// let settings = AccessSettings::default().key(KeyBy::Custom("user".into()));
/// let access = AccessList::new("api", settings, |&user: &u32| Some(user))?;
/// let layer = access.layer();
/// access.ban_key("7", std::time::Duration::from_secs(600))?;
/// # Ok::<(), seawall_core::SettingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct AccessList<K> {
    state: Shared<State>,
    edition: Option<Shared<Edition>>,
    keys: K,
}

#[derive(Debug)]
struct State {
    lists: Live<Lists>,
    /// Until anybody has been listed or banned, calls need not read the lists.
    has_been_used: AtomicBool,
    /// Makes updates take turns with each other, and with bans.
    changing: Mutex<()>,
}

/// The lists as they stood when the next edition of a stack's rules took over, once one has.
#[derive(Debug)]
struct Edition(OnceLock<Shared<Lists>>);

shareable!(State);
shareable!(Edition);

impl<K> AccessList<K> {
    /// An access list that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: AccessSettings,
        keys: K,
    ) -> Result<Self, SettingError> {
        settings.validate()?;
        let lists = Lists::new(settings, None, &Meter::new(&resource.into(), "access"));
        let (has_been_used, lists) = (lists.has_any().into(), Live::new(lists));
        let state = Shared::new(State { lists, has_been_used, changing: Mutex::new(()) });
        Ok(AccessList { state, edition: None, keys })
    }

    /// Replaces the settings, for all clones and layers. If they are invalid, nothing changes.
    /// Bans stay, as far as `max_bans` has room for them. Those of keys end if `key` changes.
    pub fn update(&self, settings: AccessSettings) -> Result<(), SettingError> {
        self.state.change(settings, None)
    }

    /// As [`update`](Self::update), and gives the handle for a stack's next edition. The one for
    /// the edition before keeps to the lists that it has now, as a denial that moves to a route must
    /// still hold for the requests that know nothing of that route.
    #[doc(hidden)]
    pub fn next_edition(&self, settings: AccessSettings) -> Result<AccessList<()>, SettingError> {
        self.state.change(settings, self.edition.as_deref())?;
        Ok(AccessList { edition: Some(Shared::new(Edition(OnceLock::new()))), ..self.lasting() })
    }

    /// A handle that belongs to no edition, and so follows them all.
    #[doc(hidden)]
    pub fn lasting(&self) -> AccessList<()> {
        AccessList { state: self.state.clone(), edition: None, keys: () }
    }

    /// The settings now.
    pub fn settings(&self) -> AccessSettings {
        self.state.lists.load().settings.clone()
    }

    /// The same list, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> AccessList<L> {
        AccessList { state: self.state.clone(), edition: self.edition.clone(), keys }
    }

    /// The layer.
    pub fn layer(&self) -> AccessLayer<K>
    where
        K: Clone,
    {
        AdmitLayer::new(self.clone(), Plain::new())
    }

    /// Denies callers with this value of the list's `key` for `span`, in place of any earlier ban.
    /// A span of zero lifts the ban.
    pub fn ban_key(&self, key: &str, span: Duration) -> Result<(), SettingError> {
        let (_turn, lists) = (self.state.changing.lock(), self.state.lists.load());
        let by = lists.settings.key.as_ref();
        SettingError::require(by.is_some(), "key", "must be set before a key can be banned")?;
        self.state.ban(&lists.key_bans, |bans| bans.key(spelt(key, by, 0).as_bytes()), span);
        Ok(())
    }

    /// As [`ban_key`](Self::ban_key), for an address. For IPv6 it bans the caller's network.
    pub fn ban_address(&self, address: IpAddr, span: Duration) {
        let (_turn, lists) = (self.state.changing.lock(), self.state.lists.load());
        self.state.ban(&lists.address_bans, |bans| address_key(bans, address), span);
    }
}

impl State {
    fn change(
        &self,
        settings: AccessSettings,
        ending: Option<&Edition>,
    ) -> Result<(), SettingError> {
        settings.validate()?;
        let (_turn, before) = (self.changing.lock(), self.lists.load());
        if let Some(Edition(last)) = ending {
            last.get_or_init(|| before.clone());
        }
        if before.settings != settings {
            let lists = Lists::new(settings, Some(&before), &before.meter);
            lists.address_bans.keep_at_most(lists.settings.max_bans);
            lists.key_bans.keep_at_most(lists.settings.max_bans);
            self.has_been_used.fetch_or(lists.has_any(), Relaxed);
            self.lists.set(lists);
        }
        Ok(())
    }

    fn ban(&self, bans: &Bans, key: impl FnOnce(&KeyMap<Tick>) -> Key, span: Duration) {
        let lists = self.lists.load();
        bans.add(key, span, lists.settings.max_bans, &lists.meter);
        self.has_been_used.store(true, Relaxed);
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for AccessList<K> {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline]
    fn admit(&self, request: &Req) -> Admission<(), NoWait<()>> {
        match self.state.has_been_used.load(Relaxed) {
            true => self.screen(request),
            false => Admission::Go(None),
        }
    }
}

impl<K> AccessList<K> {
    #[inline(never)]
    fn screen<Req>(&self, request: &Req) -> Admission<(), NoWait<()>>
    where
        K: Keys<Req>,
    {
        // In this order, as an edition ends before the lists change.
        let latest = self.state.lists.load();
        let lists = self.edition.as_ref().and_then(|edition| edition.0.get()).unwrap_or(&latest);
        match lists.admits(&self.keys, request) {
            true => Admission::Go(None),
            false => Admission::refuse(&lists.meter, lists.meter.rejection(RejectionKind::Denied)),
        }
    }
}
