//! Which sessions were let in lately.

use std::sync::Arc;
use std::time::Duration;

use seawall_core::key::{KeyBy, Keys};
use seawall_core::key_map::{Key, KeyMap};
use seawall_core::meter::Meter;
use seawall_core::time::Tick;

use crate::ShedSettings;

#[derive(Debug)]
pub(crate) struct Sessions {
    /// When each session lapses.
    table: KeyMap<Tick>,
    by: KeyBy,
    idle: Duration,
}

/// One call of a session.
#[derive(Debug)]
pub(crate) struct Visit {
    pub(crate) is_established: bool,
    /// Set if being let in would establish the session.
    newcomer: Option<(Arc<Sessions>, Key)>,
}

impl Sessions {
    pub(crate) fn new(settings: &ShedSettings, meter: &Meter) -> Option<Sessions> {
        let by = settings.session.clone()?;
        let table = KeyMap::new(settings.max_sessions as usize, meter.clone());
        Some(Sessions { table, by, idle: settings.session_idle })
    }

    pub(crate) fn visit<Req>(
        self: &Arc<Self>,
        keys: &impl Keys<Req>,
        request: &Req,
        now: Tick,
    ) -> Visit {
        let key = self.table.key_of(keys, request, &self.by);
        let renew = |lapses: &mut Tick| (now < *lapses).then(|| *lapses = now + self.idle);
        let is_established = key.and_then(|key| self.table.existing(Some(key), renew)?).is_some();
        Visit {
            is_established,
            newcomer: key.filter(|_| !is_established).map(|key| (self.clone(), key)),
        }
    }
}

impl Visit {
    /// The call was let in.
    pub(crate) fn remember(self, now: Tick) {
        let Some((sessions, key)) = self.newcomer else { return };
        sessions.table.keep_until(key, now + sessions.idle, now);
    }
}
