//! One set of rules, with all that could fail about them already done.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use seawall_chaos::OptIn;
use seawall_core::{Registry, SettingError, Side, names};
use seawall_http::Pages;
use seawall_rate_limit::Sharing;

use crate::Rules;
use crate::named::differs;

#[derive(Clone, Debug, Default)]
pub(crate) struct Edition {
    pub(crate) rules: Arc<Rules>,
    pub(crate) sharing: Option<Sharing>,
    pub(crate) opt_in: Option<OptIn>,
    pages: PagesBySide,
}

/// Each by the name of the table that they are written in.
type PagesBySide = [BTreeMap<String, Arc<Pages>>; 2];

impl Edition {
    /// The edition that would follow this one, with `rules` that are valid. Nothing changes yet.
    pub(crate) fn next(
        &self,
        rules: Arc<Rules>,
        registry: &Registry,
    ) -> Result<Edition, SettingError> {
        let pages = self.next_pages(&rules)?;
        let sharing = match &rules.redis {
            redis if *redis == self.rules.redis => self.sharing.clone(),
            Some(redis) => Some(redis.sharing(registry.resource("rate-limit-store"))?),
            None => None,
        };
        Ok(Edition { rules, sharing, opt_in: self.opt_in, pages })
    }

    pub(crate) fn pages(&self, side: Side, name: &str) -> Option<Arc<Pages>> {
        let pages = Some(&self.pages[side as usize]).filter(|it| !it.is_empty())?;
        let table = match side {
            Side::Server => names::entry(&self.rules.server, name)?.0,
            Side::Client => names::entry(&self.rules.client, name)?.0,
        };
        pages.get(table).cloned()
    }

    /// Reads each file once, as a pattern can give one to thousands of tables.
    fn next_pages(&self, rules: &Rules) -> Result<PagesBySide, SettingError> {
        let servers = rules.server.iter().map(|(name, it)| (Side::Server, name, &it.fallback));
        let clients = rules.client.iter().map(|(name, it)| (Side::Client, name, &it.fallback));
        let (mut next, mut files) = (PagesBySide::default(), HashMap::new());
        for (side, table, settings) in servers.chain(clients).filter(|it| !it.2.is_empty()) {
            let pages = Pages::load(settings, side, &mut files)
                .map_err(|error| error.within(table).within(side.name()))?;
            // Old stages linger in threads' caches, and must not each hold a copy.
            let known = self.pages[side as usize].get(table).filter(|known| ***known == pages);
            next[side as usize]
                .insert(table.clone(), known.cloned().unwrap_or_else(|| pages.into()));
        }
        Ok(next)
    }

    /// Whether a stack has anything to take from this edition that is new.
    pub(crate) fn differs_for(&self, side: Side, name: &str, before: &Edition) -> bool {
        let is_changed = match side {
            Side::Server => differs(&before.rules.server, &self.rules.server, name),
            Side::Client => differs(&before.rules.client, &self.rules.client, name),
        };
        let pages = |edition: &Edition| edition.pages(side, name).as_ref().map(Arc::as_ptr);
        is_changed
            || self.rules.redis != before.rules.redis
            || self.opt_in.is_some() != before.opt_in.is_some()
            || pages(self) != pages(before)
    }
}
