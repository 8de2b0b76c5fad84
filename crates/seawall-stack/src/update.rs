//! Changing the rules of a running service.

use std::sync::Arc;

use seawall_chaos::OptIn;
use seawall_core::{Registry, SettingError};
use seawall_switch::Level;

use crate::edition::Edition;
use crate::named::Change;
use crate::{Rules, RulesError, Seawall};

impl Seawall {
    /// The rules in force.
    pub fn rules(&self) -> Arc<Rules> {
        self.edition().rules.clone()
    }

    /// Puts `rules` in force, in place of all earlier ones, or else changes nothing.
    ///
    /// Every layer keeps its state: an open breaker stays open, spent tokens stay spent, and calls
    /// in progress stay counted. No call waits for the change. It reads the rules' page files.
    ///
    /// ```
    /// use seawall_stack::{Rules, Seawall};
    ///
    /// let wall = Seawall::new();
    /// let stock = wall.client("stock");
    /// wall.update(Rules::from_toml("client.stock.breaker = false")?)?;
    /// assert!(stock.breaker().is_none());
    /// # Ok::<(), seawall_stack::RulesError>(())
    /// ```
    pub fn update(&self, rules: Rules) -> Result<(), RulesError> {
        rules.validate()?;
        self.adopt(rules)
    }

    /// The same, for `rules` that are known to be valid.
    pub(crate) fn adopt(&self, rules: Rules) -> Result<(), RulesError> {
        let _changing = self.0.changing.lock();
        let next = self.prepare(rules.into(), self.registry())?;
        self.enact(next);
        Ok(())
    }

    /// Whether [`update`](Self::update) would take `rules`.
    pub fn accepts(&self, rules: &Rules) -> Result<(), RulesError> {
        rules.validate()?;
        self.prepare(rules.clone().into(), &Registry::new())?;
        Ok(())
    }

    /// Lets the `chaos` in the rules strike. Without this, such rules are logged and do nothing.
    #[must_use]
    pub fn allow_faults(self) -> Seawall {
        let changing = self.0.changing.lock();
        let mut next = Edition::clone(&self.edition());
        next.opt_in = Some(OptIn::allow_faults());
        self.enact(next);
        drop(changing);
        self
    }

    pub(crate) fn edition(&self) -> Arc<Edition> {
        self.0.edition.load_full()
    }

    fn prepare(&self, rules: Arc<Rules>, registry: &Registry) -> Result<Edition, SettingError> {
        #[cfg(feature = "write-behind")]
        self.keeps_queues_in_place(&rules)?;
        self.edition().next(rules, registry)
    }

    fn enact(&self, next: Edition) {
        let next = Arc::new(next);
        let before = self.0.edition.swap(next.clone());
        let (rules, switches) = (&next.rules, self.switches());
        if rules.switch != before.rules.switch {
            validated(switches.configure_all(rules.switch.clone()));
        }
        if rules.switch_off_below != before.rules.switch_off_below {
            switches.turn_off_below(rules.switch_off_below.unwrap_or(Level::Optional), None);
        }
        for follow in self.0.named.followers() {
            validated(follow(Change { before: &before, next: &next, registry: self.registry() }));
        }
        self.0.departed.follow(&before.rules, rules, switches);
        self.registry().sweep();
    }
}

/// Every layer takes the settings that its `validate` passes.
pub(crate) fn validated<T>(result: Result<T, SettingError>) -> T {
    result.expect("the rules were validated when they were loaded")
}
