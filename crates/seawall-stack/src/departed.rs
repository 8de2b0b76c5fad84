//! Forgetting the switches that the rules no longer name, so that changing rules leak nothing.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use seawall_core::switch::Switches;

use crate::Rules;

/// The switches that have left the rules, and that something still held at the last change.
#[derive(Debug, Default)]
pub(crate) struct Departed(Mutex<BTreeSet<String>>);

impl Departed {
    pub(crate) fn follow(&self, before: &Rules, next: &Rules, switches: Switches<'_>) {
        let named = switches_in(next);
        let mut departed = std::mem::take(&mut *self.0.lock());
        departed.extend(switches_in(before).difference(&named).copied().cloned());
        departed.retain(|name| !named.contains(name) && !switches.forget(name));
        self.0.lock().append(&mut departed);
    }
}

fn switches_in(rules: &Rules) -> BTreeSet<&String> {
    let mut named = BTreeSet::from_iter(rules.switch.keys());
    for server in rules.server.values() {
        named.extend(server.switch.keys().chain(server.route.values().flat_map(|it| &it.switch)));
    }
    named.extend(rules.client.values().flat_map(|it| &it.switch));
    let caches = rules.cache.values().chain(rules.client.values().flat_map(|it| &it.cache));
    named.extend(caches.flat_map(|it| &it.switch));
    named.extend(rules.gray.values().flat_map(|it| &it.switch));
    #[cfg(feature = "write-behind")]
    named.extend(rules.write_behind.values().flat_map(|it| &it.settings.switch));
    named
}
