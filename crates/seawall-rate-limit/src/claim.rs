//! What one call asks of one limit.

use seawall_core::key::{KeyBy, KeyText, Keys};
use seawall_core::key_map::Key;
use seawall_core::meter::Event;
use seawall_core::{Priority, context};

use crate::MissingKey;
use crate::limit::Limit;

/// Sets an address that stands in for a missing key apart from a key with the same text.
const STAND_IN: &[u8] = b"\xffip ";

/// Whether a limit applies to a request, and under which key.
pub(crate) enum Scope {
    Outside,
    Inside(Option<Key>),
    Denied,
}

impl Limit {
    /// Leaves the key's text, if there is one, in `text`.
    #[inline(always)]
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
            match settings.paths.iter().find(|pattern| pattern.matches(path)) {
                Some(pattern) => template = Some(pattern.as_str()),
                None => return Scope::Outside,
            }
        }
        match &settings.key {
            None => Scope::Inside(None),
            Some(by) if keys.write_key(request, by, template, text) => {
                Scope::Inside(Some(self.table.key(text.as_bytes())))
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
                Scope::Inside(Some(self.table.key(text.as_bytes())))
            }
            _ => Scope::Inside(None),
        }
    }
}

/// One call's claim on the limit at `index`.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) index: usize,
    pub(crate) key: Option<Key>,
    /// Kept only for a store or a billing hook.
    pub(crate) text: Option<Box<[u8]>>,
    pub(crate) held: Held,
}

impl Claim {
    /// The key as the user knows it, if the request had it.
    pub(crate) fn shown_key(&self) -> Option<&[u8]> {
        self.text.as_deref().filter(|text| !text.starts_with(STAND_IN))
    }
}

/// What a claim has taken so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Held {
    /// Local tokens, for a start at this time.
    pub(crate) tokens: Option<seawall_core::time::Tick>,
    pub(crate) leased: bool,
    pub(crate) place: bool,
}
