//! Fault injection from the rules, which only the program can allow.

use seawall_chaos::{Chaos, ChaosSettings, OptIn};
use seawall_core::{Resource, SettingError};

use crate::Seawall;

impl Seawall {
    /// Lets the `chaos` in the rules strike the stacks that are first asked for after this. Without
    /// it, such rules are logged and do nothing.
    #[must_use]
    pub fn allow_faults(self) -> Seawall {
        self.0.opt_in.get_or_init(OptIn::allow_faults);
        self
    }

    pub(crate) fn chaos(
        &self,
        resource: Resource,
        faults: &[ChaosSettings],
    ) -> Result<Option<Chaos<()>>, SettingError> {
        match self.0.opt_in.get() {
            _ if faults.is_empty() => Ok(None),
            Some(&opt_in) => Chaos::keyed(opt_in, resource, faults.to_vec(), ()).map(Some),
            None => {
                tracing::warn!(target: "seawall", resource = resource.name(), "its `chaos` does nothing, as the program has not called `allow_faults`");
                Ok(None)
            }
        }
    }
}
