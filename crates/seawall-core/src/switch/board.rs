use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;

use super::{Level, Orders, Switch, SwitchSettings, after};
use crate::time::Tick;
use crate::{Registry, SettingError, Status, Strain, names};

#[cfg(test)]
mod tests;

/// A registry's switches. Nothing is logged under its locks, as a log's subscriber may look at it.
#[derive(Debug, Default)]
pub(crate) struct Board {
    switches: RwLock<BTreeMap<Arc<str>, Switch>>,
    /// The settings that the rules give. Replaced under the lock of `switches`, so that each
    /// switch is either made with the new table or there to be given it.
    table: RwLock<Arc<BTreeMap<String, SwitchSettings>>>,
    /// The levels below this one are off, until then.
    floor: RwLock<Option<(Level, Tick)>>,
}

/// All the switches of a [`Registry`].
#[derive(Clone, Copy, Debug)]
pub struct Switches<'a> {
    registry: &'a Registry,
    board: &'a Board,
}

impl<'a> Switches<'a> {
    pub(crate) fn new(registry: &'a Registry, board: &'a Board) -> Switches<'a> {
        Switches { registry, board }
    }

    /// The switch called `name`. Names become metric labels, so they must not come from requests.
    pub fn get(self, name: &str) -> Switch {
        let switch = self.entry(name, None);
        if !switch.0.is_asked_for.load(Relaxed) {
            switch.0.is_asked_for.store(true, Relaxed);
        }
        switch
    }

    /// Whether anything has asked for the switch called `name`, other than to configure it.
    #[doc(hidden)]
    pub fn is_asked_for(self, name: &str) -> bool {
        self.board.switches.read().get(name).is_some_and(|it| it.0.is_asked_for.load(Relaxed))
    }

    /// A new switch starts with `own` settings, or else with the table's.
    fn entry(self, name: &str, own: Option<&SwitchSettings>) -> Switch {
        if let Some(switch) = self.board.switches.read().get(name) {
            return switch.clone();
        }
        let switch = Switch::new(name.into(), &self.registry.resource(&format!("switch.{name}")));
        let mut switches = self.board.switches.write();
        if let Some(earlier) = switches.get(name) {
            return earlier.clone();
        }
        let mut orders = Orders::default();
        self.order(&mut orders, own.cloned().unwrap_or_else(|| self.settings_of(name)));
        // Others can use it before the `change` below.
        switch.0.meter.set_observe_only(orders.settings.observe_only);
        switch.0.orders.store(orders.into());
        switch.0.is_surely_on.store(0, Relaxed);
        switches.insert(switch.0.name.clone(), switch.clone());
        drop(switches);
        // Reports its health, which may log.
        switch.change(|_| ());
        switch
    }

    /// Forgets the switch called `name`, unless something holds, watches or has set it. Tells
    /// whether it is gone.
    #[doc(hidden)]
    pub fn forget(self, name: &str) -> bool {
        let mut switches = self.board.switches.write();
        let Some(switch) = switches.get(name) else { return true };
        let is_set = switch.0.orders.load().manual.is_some_and(|(_, until)| Tick::now() < until);
        let is_guarded = switch.resource().tally_of("guard").is_some();
        if is_set || switch.0.is_configured.load(Relaxed) || is_guarded || !switch.0.is_alone() {
            return false;
        }
        self.registry.forget(switch.resource());
        let forgotten = switches.remove(name);
        drop(switches);
        // Or a pattern that keeps it off would have the last word on its health.
        forgotten.inspect(|switch| drop(switch.0.signal.lock().set(Status::healthy())));
        true
    }

    /// Every switch, by name.
    pub fn list(self) -> Vec<Switch> {
        self.board.switches.read().values().cloned().collect()
    }

    /// Gives the switch called `name` its settings. An operator's word still outranks them.
    pub fn configure(self, name: &str, settings: SwitchSettings) -> Result<Switch, SettingError> {
        settings.validate()?;
        let switch = self.entry(name, Some(&settings));
        switch.0.is_configured.store(true, Relaxed);
        switch.change(|orders| self.order(orders, settings));
        Ok(switch)
    }

    /// Gives every switch, now and later, its settings in `table`, where a name that ends in `*`
    /// stands for all that start so. Only what differs from the last table is applied.
    #[doc(hidden)]
    pub fn configure_all(
        self,
        table: BTreeMap<String, SwitchSettings>,
    ) -> Result<(), SettingError> {
        table.iter().try_for_each(|(name, it)| it.validate().map_err(|it| it.within(name)))?;
        let table = Arc::new(table);
        let (before, switches) = {
            let switches = self.board.switches.read();
            let before = std::mem::replace(&mut *self.board.table.write(), table.clone());
            (before, Vec::from_iter(switches.values().cloned()))
        };
        for switch in switches {
            if names::find(&table, switch.name()) != names::find(&before, switch.name()) {
                // Looked up in the switch's turn, as a later table may have overtaken this one.
                switch.change(|orders| self.order(orders, self.settings_of(switch.name())));
            }
        }
        table
            .keys()
            .filter(|name| !names::is_pattern(name))
            .for_each(|name| drop(self.entry(name, None)));
        Ok(())
    }

    fn settings_of(self, name: &str) -> SwitchSettings {
        names::find(&self.board.table.read(), name).cloned().unwrap_or_default()
    }

    fn order(self, orders: &mut Orders, settings: SwitchSettings) {
        let left = |until: SystemTime| until.duration_since(SystemTime::now()).unwrap_or_default();
        orders.strain = Strain::new(self.registry, settings.pressure, &settings.needs, None);
        orders.settings_until = after(settings.until.map(left));
        orders.settings = settings;
        orders.level_until = self.level_until(orders.settings.level);
    }

    /// Turns off every automatic switch below `level`, until `expiry` has passed or this is called
    /// again. [`Level::Core`] turns off everything non-core, and [`Level::Optional`] nothing.
    pub fn turn_off_below(self, level: Level, expiry: Option<Duration>) {
        *self.board.floor.write() = Some((level, after(expiry)));
        self.list().iter().for_each(|switch| self.apply_floor(switch));
    }

    /// The level below which switches are off now.
    pub fn off_below(self) -> Level {
        let floor = self.board.floor.read().filter(|&(_, until)| Tick::now() < until);
        floor.map_or(Level::Optional, |(level, _)| level)
    }

    fn level_until(self, level: Level) -> Tick {
        let floor = self.board.floor.read().filter(|&(floor, _)| level < floor);
        floor.map_or(Tick::ZERO, |(_, until)| until)
    }

    fn apply_floor(self, switch: &Switch) {
        switch.change(|orders| orders.level_until = self.level_until(orders.settings.level));
    }
}
