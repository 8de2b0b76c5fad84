//! What one call asks of one limit.

use std::sync::Arc;

use seawall_core::key_map::Key;
use seawall_core::time::Tick;

use crate::scope::STAND_IN;
use crate::shared::{Fetch, Leases};

/// One call's claim on the limit at `index`.
#[derive(Clone)]
pub(crate) struct Claim {
    pub(crate) index: usize,
    pub(crate) key: Option<Key>,
    /// Kept only for a store or a billing hook.
    pub(crate) text: Option<Box<[u8]>>,
    /// Set if the limit is shared.
    pub(crate) leases: Option<Arc<Leases>>,
    pub(crate) held: Held,
}

impl Claim {
    /// A claim that concerns neither a store nor a hook.
    pub(crate) fn local(index: usize, key: Option<Key>) -> Claim {
        Claim { index, key, text: None, leases: None, held: Held::default() }
    }

    /// The key as the user knows it, if the request had it.
    pub(crate) fn shown_key(&self) -> Option<&[u8]> {
        self.text.as_deref().filter(|text| !text.starts_with(STAND_IN))
    }
}

/// Keys can be secrets, so this does not show the text.
impl std::fmt::Debug for Claim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Claim").field(&self.index).field(&self.held).finish()
    }
}

/// What a claim has taken so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Held {
    /// Local tokens, for a start at this time.
    pub(crate) tokens: Option<Tick>,
    pub(crate) leased: bool,
    pub(crate) place: bool,
}

/// Why a claim could not be had at once.
pub(crate) enum Obstacle {
    /// Tokens come at this time.
    Until(Tick),
    /// The store is being asked.
    Fetch(Fetch),
}
