//! One limit: its numbers, and what each key has spent.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arc_swap::ArcSwap;
use seawall_core::key_map::{Key, KeyMap, Worth};
use seawall_core::meter::Meter;
use seawall_core::time::Tick;
use seawall_core::{QuotaPolicy, Secret, SettingError};

use crate::quota::QuotaCell;
use crate::usage::{AtomicBucket, Demand, Taken, Usage};
use crate::{Override, Quota, RateLimitSettings};

#[derive(Debug)]
pub(crate) struct Entry {
    usage: Usage,
    /// Until when the dependency has asked us to hold back.
    paused_until: Tick,
    inside: u32,
    /// Whether it has been refused since it last had nothing spent.
    was_refused: bool,
}

impl Entry {
    #[inline]
    fn worth(&self, warm_up: u64, now: Tick) -> Worth {
        let clear_at = self.usage.clear_at().max(self.paused_until);
        match () {
            () if self.inside > 0 || (self.was_refused && clear_at > now) => Worth::Pinned,
            () if clear_at.0.saturating_add(warm_up) <= now.0 => Worth::Idle,
            () => Worth::Active(self.usage.rank()),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Limit {
    /// As first given. Only the numbers change later, and those are read from the quotas.
    pub(crate) settings: RateLimitSettings,
    pub(crate) meter: Meter,
    pub(crate) quota: QuotaCell,
    pub(crate) table: KeyMap<Entry>,
    /// In place of the table, for a plain bucket without a key.
    pub(crate) atomic: Option<(AtomicBucket, AtomicU64)>,
    overrides: ArcSwap<HashMap<Key, Quota>>,
    /// So that calls can pass them by without touching the swap.
    override_count: AtomicU64,
    pub(crate) name: Arc<str>,
}

impl Limit {
    pub(crate) fn new(settings: RateLimitSettings, meter: &Meter) -> Result<Limit, SettingError> {
        let is_plain = settings.algorithm.is_bucket()
            && settings.warm_up.is_none()
            && settings.concurrency.is_none();
        Ok(Limit {
            meter: meter.clone().observe_only(settings.observe_only),
            quota: QuotaCell::new(Quota::new(&settings, &Override::default())?),
            table: KeyMap::new(settings.capacity(), meter.clone()),
            atomic: (is_plain && settings.key.is_none()).then(Default::default),
            overrides: ArcSwap::default(),
            override_count: AtomicU64::new(0),
            name: settings.name.as_deref().unwrap_or("default").into(),
            settings,
        })
    }

    #[inline]
    pub(crate) fn obeys(&self) -> bool {
        self.settings.obey == Some(true)
    }

    /// Whether `settings` differ from this limit's in their numbers only.
    pub(crate) fn can_become(&self, settings: &RateLimitSettings) -> bool {
        let shape = |settings: &RateLimitSettings| {
            let is_set = (
                settings.rate.is_some(),
                settings.warm_up.is_some(),
                settings.concurrency.is_some(),
            );
            let numbers = RateLimitSettings::default();
            let RateLimitSettings { rate, burst, wait, warm_up, concurrency, overrides, .. } =
                numbers;
            (
                is_set,
                RateLimitSettings {
                    rate,
                    burst,
                    wait,
                    warm_up,
                    concurrency,
                    overrides,
                    ..settings.clone()
                },
            )
        };
        shape(&self.settings) == shape(settings)
    }

    /// Takes the numbers from valid `settings`. `spell` gives an override's key as requests have it.
    pub(crate) fn set_numbers(
        &self,
        settings: &RateLimitSettings,
        spell: impl Fn(&str) -> Vec<u8>,
    ) -> Result<(), SettingError> {
        let own = |(key, own): (&Secret, _)| {
            Ok((self.key(&spell(key.expose())), Quota::new(settings, own)?))
        };
        self.overrides.store(Arc::new(
            settings.overrides.iter().map(own).collect::<Result<_, SettingError>>()?,
        ));
        self.override_count.store(settings.overrides.len() as u64, Relaxed);
        let (old, new) = (self.quota.get(), Quota::new(settings, &Override::default())?);
        match &self.atomic {
            Some((bucket, _)) => bucket.requote(&old, &new, Tick::now(), || self.quota.set(new)),
            None => self.quota.set(new),
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn quota_of(&self, key: Option<Key>) -> Quota {
        match key {
            Some(key) if self.override_count.load(Relaxed) > 0 => self.overridden(key),
            _ => self.quota.get(),
        }
    }

    fn overridden(&self, key: Key) -> Quota {
        self.overrides.load().get(&key).copied().unwrap_or_else(|| self.quota.get())
    }

    #[inline(always)]
    fn entry<R>(
        &self,
        key: &mut Option<Key>,
        quota: &Quota,
        now: Tick,
        visit: impl FnOnce(&mut Entry) -> R,
    ) -> R {
        let usage = || Usage::new(self.settings.algorithm);
        let create =
            || Entry { usage: usage(), paused_until: Tick::ZERO, inside: 0, was_refused: false };
        self.table.with(key, create, |entry| entry.worth(quota.warm_up, now), visit)
    }

    /// Takes tokens, and a place if concurrency is limited. With no place to be had, or never
    /// enough tokens, the time is [`Tick::NEVER`]. `key` becomes the one that was really used.
    #[inline(always)]
    pub(crate) fn take(&self, key: &mut Option<Key>, quota: &Quota, demand: Demand) -> Taken {
        let has_rate = quota.count > 0 && demand.cost > 0;
        if has_rate && demand.cost > quota.dearest(self.settings.algorithm) {
            return Err(Tick::NEVER);
        }
        if let Some((bucket, paused_until)) = &self.atomic {
            let current = || if self.settings.shared { *quota } else { self.quota.get() };
            return match Tick(paused_until.load(Relaxed)) {
                until if until > demand.now => Err(until),
                _ if has_rate => bucket.take(current, demand),
                _ => Ok(demand.now),
            };
        }
        self.entry(key, quota, demand.now, |entry| {
            let was_refused = entry.was_refused && entry.usage.clear_at() > demand.now;
            let taken = match () {
                () if entry.paused_until > demand.now => Err(entry.paused_until),
                () if quota.concurrency > 0 && u64::from(entry.inside) >= quota.concurrency => {
                    Err(Tick::NEVER)
                }
                () if has_rate => entry.usage.take(quota, demand),
                () => Ok(demand.now),
            };
            entry.was_refused = was_refused || taken.is_err();
            entry.inside += u32::from(taken.is_ok() && quota.concurrency > 0);
            taken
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
        match &self.atomic {
            _ if quota.count == 0 => {}
            Some((bucket, _)) => bucket.refund(quota, cost, start, now),
            None => {
                self.table.existing(key, |entry| entry.usage.refund(quota, cost, start, now));
            }
        }
    }

    /// Gives back a place.
    pub(crate) fn leave(&self, key: Option<Key>) {
        self.table.existing(key, |entry| entry.inside = entry.inside.saturating_sub(1));
    }

    pub(crate) fn pause(&self, mut key: Option<Key>, until: Tick, now: Tick) {
        match &self.atomic {
            Some((_, paused_until)) => drop(paused_until.fetch_max(until.0, Relaxed)),
            None => self.entry(&mut key, &self.quota.get(), now, |entry| {
                entry.paused_until = entry.paused_until.max(until)
            }),
        }
    }

    pub(crate) fn remaining(&self, key: Option<Key>, quota: &Quota, now: Tick) -> u64 {
        match &self.atomic {
            _ if quota.count == 0 => u64::MAX,
            Some((bucket, _)) => bucket.remaining(quota, now),
            None => {
                let spent = self.table.existing(key, |entry| entry.usage.remaining(quota, now));
                spent.unwrap_or_else(|| Usage::new(self.settings.algorithm).remaining(quota, now))
            }
        }
    }

    /// What a refused caller is told of this limit.
    pub(crate) fn published(&self, quota: &Quota) -> QuotaPolicy {
        let (count, window) = match quota.count {
            0 => (quota.concurrency, None),
            count => (count, Some(std::time::Duration::from_nanos(quota.period))),
        };
        QuotaPolicy::new(self.name.clone(), count, window)
    }
}
