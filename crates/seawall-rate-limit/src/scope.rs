//! Whether a limit applies to a request, and under which key.

use seawall_core::key::{KeyBy, KeyText, Keys};
use seawall_core::key_map::Key;
use seawall_core::meter::Event;
use seawall_core::{PathPattern, Priority, context};

use crate::MissingKey;
use crate::limit::Limit;

/// Sets an address that stands in for a missing key apart from a key with the same text.
pub(crate) const STAND_IN: &[u8] = b"\xffip ";

/// Where a request stands with one limit.
pub(crate) enum Scope {
    Outside,
    Inside(Option<Key>),
    Denied,
}

impl Limit {
    /// An address is hashed as a number, so that [`key_only`](Self::key_only) need not spell it.
    pub(crate) fn key(&self, text: &[u8]) -> Key {
        let address = || str::from_utf8(text).ok()?.parse().ok();
        match matches!(self.settings.key, Some(KeyBy::Ip)).then(address).flatten() {
            Some(address) => self.ledger.table.address_key(address),
            None => self.ledger.table.key(text),
        }
    }

    /// As [`scope`](Self::scope), for a caller that has no use for the key's text.
    #[inline(always)]
    pub(crate) fn key_only<Req>(&self, keys: &impl Keys<Req>, request: &Req) -> Scope {
        if self.settings.paths.is_empty() && context::priority() != Priority::Probe {
            match self.settings.key {
                None => return Scope::Inside(None),
                Some(KeyBy::Ip) => {
                    if let Some(caller) = keys.caller(request) {
                        return Scope::Inside(Some(self.ledger.table.address_key(caller)));
                    }
                }
                Some(_) => {}
            }
        }
        self.scope(keys, request, &mut KeyText::default())
    }

    /// Leaves the key's text, if there is one, in `text`.
    #[inline(never)]
    pub(crate) fn scope<Req>(
        &self,
        keys: &impl Keys<Req>,
        request: &Req,
        text: &mut KeyText,
    ) -> Scope {
        let settings = &self.settings;
        let mut template = None;
        if settings.paths.is_empty() {
            if context::priority() == Priority::Probe {
                return Scope::Outside;
            }
        } else if let Some(path) = keys.path(request) {
            match PathPattern::covering(&settings.paths, path) {
                Some(pattern) => template = Some(pattern.as_str()),
                None => return Scope::Outside,
            }
        }
        match &settings.key {
            None => Scope::Inside(None),
            Some(by) if keys.write_key(request, by, template, text) => {
                Scope::Inside(Some(self.key(text.as_bytes())))
            }
            Some(_) => self.without_key(keys, request, text),
        }
    }

    #[cold]
    fn without_key<Req>(&self, keys: &impl Keys<Req>, request: &Req, text: &mut KeyText) -> Scope {
        self.meter.count(Event::KeyMissing);
        *text = KeyText::default();
        text.push(STAND_IN);
        match self.settings.missing {
            MissingKey::Deny => Scope::Denied,
            MissingKey::Ip if keys.write_key(request, &KeyBy::Ip, None, text) => {
                Scope::Inside(Some(self.key(text.as_bytes())))
            }
            _ => Scope::Inside(None),
        }
    }
}
