//! What an operator's tools need to find.

use seawall_core::{Resource, names};
use seawall_mark::Marks;

use crate::{Seawall, client, server};

impl Seawall {
    /// The marks of every stack that has them on, and those called for by name.
    #[doc(hidden)]
    pub fn all_marks(&self) -> Vec<(Resource, Marks)> {
        let servers = self
            .all_running::<server::Stages>()
            .map(|it| (it.resource.clone(), it.stages.load().gates.marks.get().cloned()));
        let clients = self
            .all_running::<client::Stages>()
            .map(|it| (it.resource.clone(), it.stages.load().gates.marks.get().cloned()));
        let named = self.0.named.all("mark").into_iter();
        let named = named.map(|(name, marks)| (self.registry().resource(&name), Some(marks)));
        let all = servers.chain(clients).chain(named);
        all.filter_map(|(resource, marks)| Some((resource, marks?))).collect()
    }

    /// The tables in the rules that nothing has been built from, such as `client.metdata`. Once
    /// a program has started up, these are most likely misspelt.
    pub fn unused_rules(&self) -> Vec<String> {
        let jobs = self.jobs();
        let is_used = |table, name| match table {
            "switch" => self.switches().is_asked_for(name),
            "job" => jobs.iter().any(|job| job.name == name),
            _ => self.0.named.has(table, name),
        };
        let rules = self.rules();
        let unused = rules
            .names()
            .filter(|&(table, name)| !names::is_pattern(name) && !is_used(table, name));
        unused.map(|(table, name)| format!("{table}.{name}")).collect()
    }
}
