//! One limit's numbers, and what each key has spent. It outlasts changes to the limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use arc_swap::ArcSwap;
use parking_lot::MappedMutexGuard;
use seawall_core::key_map::{Key, KeyMap};
use seawall_core::meter::Meter;
use seawall_core::time::Tick;

use crate::entry::Entry;
use crate::quota::Overrides;
use crate::quota_cell::QuotaCell;
use crate::usage::{AtomicBucket, Demand, Taken, Usage};
use crate::{Quota, RateLimitSettings};

#[derive(Debug)]
pub(crate) struct Ledger {
    pub(crate) table: KeyMap<Entry>,
    quota: QuotaCell,
    /// In place of the table, for a plain bucket without a key.
    bucket: AtomicBucket,
    /// Until when a limit without a key holds back. One with a key has that in its table.
    paused_until: Option<AtomicU64>,
    overrides: ArcSwap<Overrides>,
    /// So that calls can pass them by without touching the swap.
    has_overrides: AtomicBool,
}

impl Ledger {
    pub(crate) fn new(settings: &RateLimitSettings, quota: Quota, meter: &Meter) -> Ledger {
        Ledger {
            table: KeyMap::new(settings.capacity(), meter.clone()),
            quota: QuotaCell::new(quota),
            bucket: AtomicBucket::unused(),
            paused_until: settings.key.is_none().then(AtomicU64::default),
            overrides: ArcSwap::default(),
            has_overrides: false.into(),
        }
    }

    /// `local` is what this process keeps by itself, before and after. Callers must take turns.
    pub(crate) fn set_numbers(
        &self,
        quota: Quota,
        local: (&Quota, &Quota),
        overrides: Arc<Overrides>,
        capacity: usize,
    ) {
        let (now, has_overrides) = (Tick::now(), !overrides.is_empty());
        self.overrides.store(overrides);
        self.has_overrides.store(has_overrides, Relaxed);
        self.table.set_capacity(capacity, |entry| entry.worth(quota.warm_up, now));
        if self.paused_until.is_none() {
            return self.quota.set(quota);
        }
        // Under the entry's lock, so that no call spends from the place that the tokens have left.
        let mut entry = self.entry(&mut None, &quota, now);
        self.bucket.requote(&mut entry.usage, local, now, || self.quota.set(quota));
    }

    #[inline(always)]
    pub(crate) fn quota_of(&self, key: Option<Key>) -> Quota {
        match key {
            Some(key) if self.has_overrides.load(Relaxed) => self.overridden(key),
            _ => self.quota.get(),
        }
    }

    fn overridden(&self, key: Key) -> Quota {
        self.overrides.load().get(&key).copied().unwrap_or_else(|| self.quota.get())
    }

    #[inline(always)]
    fn entry(
        &self,
        key: &mut Option<Key>,
        quota: &Quota,
        now: Tick,
    ) -> MappedMutexGuard<'_, Entry> {
        self.table.lock(
            key,
            || Entry::new(quota.algorithm),
            move |entry| entry.worth(quota.warm_up, now),
        )
    }

    /// Takes tokens, and a place if concurrency is limited. With no place to be had, or never
    /// enough tokens, the time is [`Tick::NEVER`]. `key` becomes the one that was really used.
    /// `is_part` says that `quota` is this process's part of a shared one.
    #[inline(always)]
    pub(crate) fn take(
        &self,
        key: &mut Option<Key>,
        quota: &Quota,
        is_part: bool,
        demand: Demand,
    ) -> Taken {
        if demand.takes_tokens(quota) && demand.cost > quota.dearest() {
            return Err(Tick::NEVER);
        }
        let Some(paused_until) = &self.paused_until else {
            let mut entry = self.entry(key, quota, demand.now);
            return entry.take(
                quota,
                demand,
                #[inline(always)]
                |usage| usage.take(quota, demand),
            );
        };
        let current = || if is_part { *quota } else { self.quota.get() };
        let taken = match Tick(paused_until.load(Relaxed)) {
            until if until > demand.now => Some(Err(until)),
            _ if quota.concurrency > 0 => None,
            _ if demand.takes_tokens(quota) => self.bucket.take(current, demand),
            _ => Some(Ok(demand.now)),
        };
        taken.unwrap_or_else(|| self.take_locked(quota, current, demand))
    }

    /// For a limit without a key that is more than a plain bucket.
    #[inline(never)]
    fn take_locked(&self, quota: &Quota, current: impl Fn() -> Quota, demand: Demand) -> Taken {
        self.entry(&mut None, quota, demand.now).take(quota, demand, |usage| {
            self.bucket.take(current, demand).unwrap_or_else(|| usage.take(quota, demand))
        })
    }

    pub(crate) fn refund(
        &self,
        key: Option<Key>,
        quota: &Quota,
        cost: u64,
        start: Option<Tick>,
        now: Tick,
    ) {
        if quota.count > 0 && self.bucket.refund(quota, cost, start, now).is_none() {
            self.table.existing(key, |entry| entry.usage.refund(quota, cost, start, now));
        }
    }

    /// Gives back a place.
    pub(crate) fn leave(&self, key: Option<Key>) {
        self.table.existing(key, |entry| entry.inside = entry.inside.saturating_sub(1));
    }

    pub(crate) fn pause(&self, mut key: Option<Key>, until: Tick, now: Tick) {
        match &self.paused_until {
            Some(paused_until) => drop(paused_until.fetch_max(until.0, Relaxed)),
            None => {
                let mut entry = self.entry(&mut key, &self.quota.get(), now);
                entry.paused_until = entry.paused_until.max(until);
            }
        }
    }

    pub(crate) fn remaining(&self, key: Option<Key>, quota: &Quota, now: Tick) -> u64 {
        if quota.count == 0 {
            return u64::MAX;
        }
        let in_table = || self.table.existing(key, |entry| entry.usage.remaining(quota, now));
        let known = self.bucket.remaining(quota, now).or_else(in_table);
        known.unwrap_or_else(|| Usage::new(quota.algorithm).remaining(quota, now))
    }
}
