//! Who may call at all.

use std::collections::HashSet;
use std::fmt;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy};
use seawall_core::key::{KeyBy, KeyText, Keys, caller_of};
use seawall_core::key_map::{Key, KeyMap};
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{
    Network, NetworkSet, Plain, RejectionKind, Resource, Secret, SettingError, settings, shareable,
};

use crate::handle::spelt;

settings! {
    /// The settings of an [`AccessList`]. A denial always outranks an allowance.
    pub struct AccessSettings {
        /// If any are listed, only callers from these networks, or with an allowed key, get in.
        allow: Vec<Network> = Vec::new(),
        /// Callers from these networks are denied.
        deny: Vec<Network> = Vec::new(),
        /// The key that `allow_keys`, `deny_keys` and bans are about.
        key: Option<KeyBy> = None,
        /// If any are listed, only callers with these keys, or from an allowed network, get in.
        allow_keys: Vec<Secret> = Vec::new(),
        /// Callers with these keys are denied.
        deny_keys: Vec<Secret> = Vec::new(),
        /// How many bans are kept. Beyond that, those that end soonest go. The default is 100,000.
        max_bans: u32 = 100_000,
        /// Counts the calls that it would deny, and denies none.
        observe_only: bool = false,
    }
}

impl AccessSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let has_keys = !self.allow_keys.is_empty() || !self.deny_keys.is_empty();
        SettingError::require(
            !has_keys || self.key.is_some(),
            "key",
            "must say what the listed keys are",
        )?;
        SettingError::require(
            self.key != Some(KeyBy::Ip),
            "key",
            "must not be \"ip\": list addresses in `allow` and `deny`",
        )?;
        SettingError::nonzero(self.max_bans, "max_bans")
    }
}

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
    keys: K,
}

struct State {
    settings: AccessSettings,
    networks: [NetworkSet; 2],
    listed: [HashSet<Box<[u8]>>; 2],
    has_lists: bool,
    /// When each ban ends. Made at the first ban.
    bans: OnceLock<KeyMap<Tick>>,
    /// When the last ban ends.
    bans_end: AtomicU64,
    meter: Meter,
}

shareable!(State);

const BANNED_PREFIX: u32 = 64;

fn address_key(bans: &KeyMap<Tick>, address: IpAddr) -> Key {
    bans.address_key(caller_of(address, BANNED_PREFIX))
}

impl<K> AccessList<K> {
    /// An access list that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: AccessSettings,
        keys: K,
    ) -> Result<Self, SettingError> {
        settings.validate()?;
        let spell = |key: &Secret| spelt(key.expose(), settings.key.as_ref(), 0).as_bytes().into();
        let networks = [&settings.allow, &settings.deny]
            .map(|list| list.iter().copied().collect::<NetworkSet>());
        let listed = [&settings.allow_keys, &settings.deny_keys]
            .map(|list| list.iter().map(spell).collect::<HashSet<_>>());
        let has_lists =
            !networks.iter().all(NetworkSet::is_empty) || !listed.iter().all(HashSet::is_empty);
        let meter = Meter::new(&resource.into(), "access").observe_only(settings.observe_only);
        let (bans, bans_end) = Default::default();
        Ok(AccessList {
            state: Shared::new(State {
                settings,
                networks,
                listed,
                has_lists,
                bans,
                bans_end,
                meter,
            }),
            keys,
        })
    }

    /// The same list, for requests in which `keys` finds the key.
    #[inline]
    pub fn with_keys<L>(&self, keys: L) -> AccessList<L> {
        AccessList { state: self.state.clone(), keys }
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
        let by = self.state.settings.key.as_ref();
        SettingError::require(by.is_some(), "key", "must be set before a key can be banned")?;
        self.state.ban(|bans| bans.key(spelt(key, by, 0).as_bytes()), span);
        Ok(())
    }

    /// As [`ban_key`](Self::ban_key), for an address. For IPv6 it bans the caller's network.
    pub fn ban_address(&self, address: IpAddr, span: Duration) {
        self.state.ban(|bans| address_key(bans, address), span);
    }
}

impl State {
    fn ban(&self, key: impl FnOnce(&KeyMap<Tick>) -> Key, span: Duration) {
        let bans = self
            .bans
            .get_or_init(|| KeyMap::new(self.settings.max_bans as usize, self.meter.clone()));
        let now = Tick::now();
        bans.keep_until(key(bans), now + span, now);
        self.bans_end.fetch_max((now + span).0, Relaxed);
    }

    fn admits<Req>(&self, keys: &impl Keys<Req>, request: &Req) -> bool {
        let ([allow, deny], [allow_keys, deny_keys]) = (&self.networks, &self.listed);
        let bans = self.bans.get().map(|bans| (bans, Tick::now()));
        let bans = bans.filter(|(_, now)| now.0 < self.bans_end.load(Relaxed));
        let needs_address = !allow.is_empty() || !deny.is_empty() || bans.is_some();
        let address = needs_address.then(|| keys.address(request)).flatten();
        let mut text = KeyText::default();
        let has_key = self
            .settings
            .key
            .as_ref()
            .is_some_and(|by| keys.write_key(request, by, None, &mut text));
        let key = has_key.then_some(text.as_bytes());

        let is_banned = bans.is_some_and(|(bans, now)| {
            let known = [address.map(|it| address_key(bans, it)), key.map(|it| bans.key(it))];
            let holds = |key| bans.existing(Some(key), |end| now < *end) == Some(true);
            known.into_iter().flatten().any(holds)
        });
        let is_denied = is_banned
            || address.map_or(!deny.is_empty(), |address| deny.contains(address))
            || key.is_some_and(|key| deny_keys.contains(key));
        let is_allowed = (allow.is_empty() && allow_keys.is_empty())
            || address.is_some_and(|address| allow.contains(address))
            || key.is_some_and(|key| allow_keys.contains(key));
        // The handler might read the value that is denied.
        let may_hide = text.is_ambiguous && (!deny_keys.is_empty() || bans.is_some());
        is_allowed && !is_denied && !may_hide
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for AccessList<K> {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline]
    fn admit(&self, request: &Req) -> Admission<(), NoWait<()>> {
        let state = &*self.state;
        if (!state.has_lists && state.bans.get().is_none()) || state.admits(&self.keys, request) {
            return Admission::Go(None);
        }
        Admission::refuse(&state.meter, state.meter.rejection(RejectionKind::Denied))
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}
