//! One version of the lists, with the bans, and whom they let in.

use std::collections::HashSet;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use seawall_core::key::{IPV6_PREFIX, KeyText, Keys, caller_of};
use seawall_core::key_map::{Key, KeyMap};
use seawall_core::meter::Meter;
use seawall_core::time::Tick;
use seawall_core::{NetworkSet, Secret, shareable};

use super::AccessSettings;
use super::bans::Bans;
use crate::spelling::spelt;

pub(super) struct Lists {
    pub(super) settings: AccessSettings,
    networks: [NetworkSet; 2],
    listed: [HashSet<Box<[u8]>>; 2],
    pub(super) address_bans: Arc<Bans>,
    pub(super) key_bans: Arc<Bans>,
    /// It observes or enforces as these settings say.
    pub(super) meter: Meter,
}

shareable!(Lists);

impl Lists {
    pub(super) fn new(settings: AccessSettings, before: Option<&Lists>, meter: &Meter) -> Lists {
        let spell = |key: &Secret| spelt(key.expose(), settings.key.as_ref(), 0).as_bytes().into();
        let networks = [&settings.allow, &settings.deny]
            .map(|list| list.iter().copied().collect::<NetworkSet>());
        let listed = [&settings.allow_keys, &settings.deny_keys]
            .map(|list| list.iter().map(spell).collect::<HashSet<_>>());
        let address_bans = before.map(|it| it.address_bans.clone()).unwrap_or_default();
        // Under another key, the same value is somebody else.
        let same_key = before.filter(|it| it.settings.key == settings.key);
        let key_bans = same_key.map(|it| it.key_bans.clone()).unwrap_or_default();
        let meter = meter.clone().observe_only(settings.observe_only);
        Lists { settings, networks, listed, address_bans, key_bans, meter }
    }

    pub(super) fn has_any(&self) -> bool {
        !self.networks.iter().all(NetworkSet::is_empty)
            || !self.listed.iter().all(HashSet::is_empty)
    }

    pub(super) fn admits<Req>(&self, keys: &impl Keys<Req>, request: &Req) -> bool {
        let ([allow, deny], [allow_keys, deny_keys]) = (&self.networks, &self.listed);
        let (address_bans, key_bans) = (self.address_bans.in_force(), self.key_bans.in_force());
        let needs_address = !allow.is_empty() || !deny.is_empty() || address_bans.is_some();
        let address = needs_address.then(|| keys.address(request)).flatten();
        let mut text = KeyText::default();
        let has_key = self
            .settings
            .key
            .as_ref()
            .is_some_and(|by| keys.write_key(request, by, None, &mut text));
        let key = has_key.then_some(text.as_bytes());

        // The handler might read the value that is denied.
        let may_hide = text.is_ambiguous && (!deny_keys.is_empty() || key_bans.is_some());
        let is_banned = address_bans
            .zip(address)
            .is_some_and(|(bans, address)| bans.include(|it| address_key(it, address)))
            || key_bans.zip(key).is_some_and(|(bans, key)| bans.include(|it| it.key(key)));
        let is_denied = is_banned
            || address.map_or(!deny.is_empty(), |address| deny.contains(address))
            || key.is_some_and(|key| deny_keys.contains(key));
        let is_allowed = (allow.is_empty() && allow_keys.is_empty())
            || address.is_some_and(|address| allow.contains(address))
            || key.is_some_and(|key| allow_keys.contains(key));
        is_allowed && !is_denied && !may_hide
    }
}

impl fmt::Debug for Lists {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}

pub(super) fn address_key(bans: &KeyMap<Tick>, address: IpAddr) -> Key {
    bans.address_key(caller_of(address, IPV6_PREFIX))
}
