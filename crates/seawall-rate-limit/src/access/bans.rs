//! Callers who are denied for a while.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::key_map::{Key, KeyMap, Worth};
use seawall_core::meter::Meter;
use seawall_core::time::Tick;

/// The bans of one kind: on addresses, or on the values of one key.
#[derive(Default)]
pub(crate) struct Bans {
    /// When each ban ends. Made at the first ban.
    ends: OnceLock<KeyMap<Tick>>,
    last_end: AtomicU64,
}

/// Bans of which some may hold now.
pub(crate) struct InForce<'a>(&'a KeyMap<Tick>, Tick);

/// The bans that end soonest go first.
fn worth_at(now: Tick) -> impl Fn(&Tick) -> Worth {
    move |&end| if end <= now { Worth::Idle } else { Worth::Active(end.0) }
}

impl Bans {
    pub(crate) fn add(
        &self,
        key: impl FnOnce(&KeyMap<Tick>) -> Key,
        span: Duration,
        most: u32,
        meter: &Meter,
    ) {
        let ends = self.ends.get_or_init(|| KeyMap::new(most as usize, meter.clone()));
        self.keep_at_most(most);
        let now = Tick::now();
        let (mut key, end) = (Some(key(ends)), now + span);
        if span.is_zero() {
            // Making room for a ban that is over would end another.
            ends.existing(key, |kept| *kept = end);
        } else {
            ends.with(&mut key, Tick::default, worth_at(now), |kept| *kept = end);
        }
        self.last_end.fetch_max(end.0, Relaxed);
    }

    pub(crate) fn keep_at_most(&self, most: u32) {
        if let Some(ends) = self.ends.get() {
            ends.set_capacity(most as usize, worth_at(Tick::now()));
        }
    }

    pub(crate) fn in_force(&self) -> Option<InForce<'_>> {
        let (ends, now) = (self.ends.get()?, Tick::now());
        (now.0 < self.last_end.load(Relaxed)).then_some(InForce(ends, now))
    }
}

impl InForce<'_> {
    pub(crate) fn include(self, key: impl FnOnce(&KeyMap<Tick>) -> Key) -> bool {
        let InForce(ends, now) = self;
        ends.existing(Some(key(ends)), |end| now < *end) == Some(true)
    }
}
