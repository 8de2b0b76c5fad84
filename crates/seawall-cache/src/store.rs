//! The answers that are kept, and until when each may be given.

use std::time::Duration;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use seawall_core::Tuned;
use seawall_core::protocol::Terms;
use seawall_core::time::Tick;
use tokio::time::Instant;

use crate::{CacheSettings, Key, Scope, Value};

/// Until when an answer may be given, on each of its grounds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Life {
    asked: Tick,
    pub(crate) born: Tick,
    fresh_until_instant: Instant,
    pub(crate) fresh_until: Tick,
    pub(crate) revalidating_until: Tick,
    pub(crate) strained_until: Tick,
    /// Zero if it must never be given stale.
    pub(crate) failing_until: Tick,
}

impl Life {
    /// The life of an answer to a call that `began` then, unless there is no use in keeping it.
    pub(crate) fn of(terms: &Terms, settings: &CacheSettings, began: Tick) -> Option<Life> {
        let born = began - terms.age;
        let (is_kept, fresh_until) = match settings.scope {
            Scope::Process => (terms.is_kept, born + terms.ttl.unwrap_or(settings.ttl)),
            Scope::Request => (terms.is_shared, Tick::NEVER),
        };
        let stale = |setting: Tuned<Duration>, said: Option<Duration>, default| {
            let longer = setting.or(default).filter(|_| terms.may_go_stale);
            longer.map_or(Tick::ZERO, |longer| fresh_until + said.unwrap_or(longer))
        };
        let can_strain = settings.pressure.is_some() || settings.switch.is_some();
        let strained = if can_strain { Tuned::Default } else { Tuned::Off };
        let life = Life {
            asked: began,
            born,
            fresh_until_instant: fresh_until.instant(),
            fresh_until,
            revalidating_until: stale(
                settings.stale_while_revalidate,
                terms.stale_while_revalidate,
                Duration::ZERO,
            ),
            strained_until: stale(strained, None, settings.stale_if_strained),
            failing_until: stale(
                settings.stale_if_error,
                terms.stale_if_error,
                CacheSettings::DEFAULT_STALE_IF_ERROR,
            ),
        };
        let end = fresh_until.max(life.revalidating_until).max(life.strained_until);
        (is_kept && end.max(life.failing_until) > began).then_some(life)
    }

    /// Whether it is fresh. Most reads ask no more, and this spares them any arithmetic.
    #[inline(always)]
    pub(crate) fn is_fresh(&self) -> bool {
        Instant::now() < self.fresh_until_instant
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Entry<V> {
    pub(crate) value: V,
    pub(crate) life: Life,
    pub(crate) size: u64,
}

/// Gives each entry at least its share of the size, so one bound also holds their number.
#[derive(Clone, Debug)]
pub(crate) struct Weight(u64);

impl<K, V> Weighter<K, Entry<V>> for Weight {
    fn weight(&self, _: &K, entry: &Entry<V>) -> u64 {
        entry.size.max(self.0)
    }
}

pub(crate) type Store<K, V> = Cache<K, Entry<V>, Weight>;

pub(crate) fn new<K: Key, V: Value>(settings: &CacheSettings) -> Store<K, V> {
    let (entries, size) = (u64::from(settings.max_entries), settings.max_size.0);
    let share = (size / entries).max(1);
    // A shard keeps nothing that is larger than itself, and a small one fills unevenly.
    let most = (size / settings.max_body.0.saturating_mul(4).max(1)).min(entries / 256);
    let shards = if settings.scope == Scope::Request { 1 } else { 1 << most.clamp(1, 64).ilog2() };
    let options = OptionsBuilder::new()
        .shards(shards)
        // An entry must fit the part that is for those in use, which is otherwise a little less.
        .hot_allocation(if entries == 1 { 1.0 } else { 0.97 })
        .estimated_items_capacity(if settings.scope == Scope::Request {
            32
        } else {
            entries as usize
        })
        .weight_capacity(share * entries / shards as u64 * shards as u64)
        .build()
        .expect("the capacity is set");
    Cache::with_options(
        options,
        Weight(share),
        DefaultHashBuilder::default(),
        DefaultLifecycle::default(),
    )
}

/// Keeps `entry`, unless its call was so slow that a later one has landed first.
pub(crate) fn keep<K: Key, V: Value>(store: &Store<K, V>, key: K, entry: Entry<V>) {
    if store.peek(&key).is_none_or(|kept| kept.life.asked <= entry.life.asked) {
        store.insert(key, entry);
    }
}
