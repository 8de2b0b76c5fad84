//! All the resources, and which of them are worth reading this time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seawall_core::Side;
use seawall_core::time::Tick;
use seawall_stack::Seawall;

use super::tracked::{Row, Tracked};
use super::{Layout, Millis};

/// Idle resources take turns: about this many are read each second...
const IDLE_READS: usize = 250;
/// ...or more, if each would otherwise wait longer than this many seconds.
const LONGEST_ROUND: usize = 10;
const MOST_SAMPLES_EACH: usize = 300;
/// When many resources are busy, each has a shorter history.
const MOST_SAMPLES: usize = 300_000;

pub(super) type Key = (Side, Arc<str>);

/// Which resources are read, beyond the busy ones and those whose health has changed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// The idle ones whose turn it is.
    Routine,
    /// All of them.
    Everything,
}

#[derive(Default)]
pub(super) struct Resources {
    tracked: BTreeMap<Key, Tracked>,
    layout: Layout,
    last_read: Option<Tick>,
    reads: usize,
}

impl Resources {
    pub(super) fn get(&self, key: &Key) -> Option<&Tracked> {
        self.tracked.get(key)
    }

    pub(super) fn rows(&self) -> Vec<&Row> {
        self.tracked.values().map(|it| &it.row).collect()
    }

    /// The rows that the last [`read`](Self::read) changed.
    pub(super) fn changed_rows(&self) -> Vec<&Row> {
        self.tracked.values().filter(|it| it.has_changed).map(|it| &it.row).collect()
    }

    pub(super) fn read(
        &mut self,
        wall: &Seawall,
        reach: Reach,
        stirred: &BTreeSet<Key>,
        at: Millis,
    ) {
        let now = Tick::now();
        self.discover(wall);
        let rules = wall.rules();
        let has_new_rules = !Arc::ptr_eq(&rules, &self.layout.rules);
        if has_new_rules {
            self.layout = Layout::of(rules);
        }
        let round = self.tracked.len().div_ceil(IDLE_READS).min(LONGEST_ROUND);
        let with_history = self.tracked.values().filter(|it| it.has_history()).count();
        let samples = (MOST_SAMPLES / with_history.max(1)).clamp(3, MOST_SAMPLES_EACH);
        self.reads += usize::from(reach == Reach::Routine);
        self.last_read = Some(now);

        for (index, (key, tracked)) in self.tracked.iter_mut().enumerate() {
            let is_due = reach == Reach::Everything
                || has_new_rules
                || (index + self.reads).is_multiple_of(round)
                || tracked.is_busy(now)
                || stirred.contains(key);
            tracked.has_changed =
                is_due && tracked.read(wall, &self.layout, has_new_rules, now, at);
            tracked.keep_samples(samples);
        }
    }

    fn discover(&mut self, wall: &Seawall) {
        let resources = wall.registry().resources();
        self.tracked.retain(|_, tracked| !tracked.is_forgotten());
        if resources.len() > self.tracked.len() {
            for resource in resources {
                let entry = self.tracked.entry((resource.side(), resource.shared_name()));
                entry.or_insert_with(|| Tracked::new(resource, self.last_read));
            }
        }
    }
}
