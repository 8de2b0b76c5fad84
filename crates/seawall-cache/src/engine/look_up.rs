//! What a cache can answer with no call.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use seawall_core::meter::Event;
use seawall_core::protocol::{Kept, Terms, Wishes};
use seawall_core::time::Tick;
use seawall_core::{Degraded, degraded};

use super::Engine;
use crate::life::Life;
use crate::store::Entry;
use crate::{Key, Scope, Value};

pub(crate) enum Found<V> {
    Usable(V, Kept),
    /// It is to be given, and refreshed.
    Due(V, Kept),
    Nothing,
}

impl<K: Key, V: Value> Engine<K, V> {
    /// The life of an answer to a call that `began` then, if it is to be kept.
    pub(crate) fn life_of(&self, terms: &Terms, began: Tick) -> Option<Life> {
        let life = || Life::of(terms, self.scope(), &self.tuning().spans, began);
        self.store.is_open().then(life)?
    }

    /// What can be given for `key` with no wait, if it is younger than `max_age`.
    #[inline(always)]
    pub(crate) fn look_up(&self, key: &K, max_age: Duration) -> Found<V> {
        let Some(Entry { value, life, .. }) = self.store.get(key) else {
            return Found::Nothing;
        };
        let now = Tick::now();
        if max_age == Duration::MAX && now < life.fresh_until(self.ttl.load(Relaxed)) {
            return Found::Usable(value, self.serve(Kept { born: life.born, is_stale: false }));
        }
        self.look_closer(value, life, max_age, now)
    }

    #[inline(never)]
    fn look_closer(&self, value: V, life: Life, max_age: Duration, now: Tick) -> Found<V> {
        let tuning = self.tuning();
        let ends = life.ends(&tuning.spans);
        let is_strained = || self.scope() == Scope::Process && tuning.strain.holds();
        let kept = Kept { born: life.born, is_stale: now >= ends.fresh };
        let is_wanted = now.since(life.born) < max_age;
        // No caller can take the relief away by asking for a fresh answer.
        if (is_wanted && !kept.is_stale) || (now < ends.strained && is_strained()) {
            Found::Usable(value, self.serve(kept))
        } else if is_wanted && now < ends.revalidating {
            Found::Due(value, self.serve(kept))
        } else {
            Found::Nothing
        }
    }

    /// What can be given for `key` now that its source has failed.
    #[cold]
    pub(crate) fn last_good(&self, key: &K, wishes: &Wishes) -> Option<(V, Kept)> {
        let (Entry { value, life, .. }, now) = (self.store.get(key)?, Tick::now());
        let ends = life.ends(&self.tuning().spans);
        let until =
            wishes.stale_if_error.map_or(ends.failing, |it| ends.failing.min(ends.fresh + it));
        // The caller was to get the source's answer, so even a fresh one falls short.
        (now < until).then(|| (value, self.serve(Kept { born: life.born, is_stale: true })))
    }

    #[inline(always)]
    fn serve(&self, kept: Kept) -> Kept {
        if kept.is_stale {
            self.cache_meter().count(Event::Stale);
            degraded::note(Degraded::Stale);
        } else {
            self.cache_meter().count(Event::Hit);
        }
        kept
    }
}
