//! Which sessions were let in lately.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::key::Keys;
use seawall_core::key_map::{Key, KeyMap, Worth};
use seawall_core::meter::Meter;
use seawall_core::time::Tick;

use crate::ShedSettings;
use crate::state::State;

#[derive(Debug, Default)]
pub(crate) struct Sessions {
    are_kept: AtomicBool,
    /// When each session last had a call. Made when first needed.
    table: OnceLock<KeyMap<Tick>>,
}

/// One call of a session.
#[derive(Debug)]
pub(crate) struct Visit {
    pub(crate) is_established: bool,
    /// Set if being let in would establish the session.
    newcomer: Option<Key>,
}

fn worth(idle: Duration, now: Tick) -> impl Fn(&Tick) -> Worth {
    move |&seen| if seen + idle <= now { Worth::Idle } else { Worth::Active(seen.0) }
}

impl Sessions {
    /// Callers must take turns.
    pub(crate) fn follow(&self, settings: &ShedSettings, meter: &Meter) {
        if settings.session.is_some() {
            let capacity = settings.max_sessions as usize;
            let table = self.table.get_or_init(|| KeyMap::new(capacity, meter.clone()));
            table.set_capacity(capacity, worth(settings.session_idle, Tick::now()));
        }
        self.are_kept.store(settings.session.is_some(), Relaxed);
    }
}

impl State {
    /// Nothing, unless sessions are kept.
    #[inline(always)]
    pub(crate) fn visit<Req>(
        &self,
        keys: &impl Keys<Req>,
        request: &Req,
        now: Tick,
    ) -> Option<Visit> {
        if self.sessions.are_kept.load(Relaxed) { self.look_up(keys, request, now) } else { None }
    }

    fn look_up<Req>(&self, keys: &impl Keys<Req>, request: &Req, now: Tick) -> Option<Visit> {
        let (table, settings) = (self.sessions.table.get()?, self.settings.load());
        let key = table.key_of(keys, request, settings.session.as_ref()?);
        let renew = |seen: &mut Tick| (now < *seen + settings.session_idle).then(|| *seen = now);
        let is_established = key.and_then(|key| table.existing(Some(key), renew)?).is_some();
        Some(Visit { is_established, newcomer: key.filter(|_| !is_established) })
    }

    /// The call was let in.
    pub(crate) fn remember(&self, mut visit: Visit, now: Tick) {
        if let (Some(_), Some(table)) = (visit.newcomer, self.sessions.table.get()) {
            let worth = worth(self.settings.load().session_idle, now);
            table.with(&mut visit.newcomer, Tick::default, worth, |seen| *seen = now);
        }
    }
}
