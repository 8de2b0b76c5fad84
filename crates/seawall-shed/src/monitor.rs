//! The task that measures scheduling lag, reads the triggers, and lets pressure fade when calls
//! stop. It starts with the first call, and ends by itself when all is at rest.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use tokio::runtime::Handle;

use crate::state::State;
use crate::triggers::Triggers;

const BEAT: Duration = Duration::from_millis(25);
/// One late beat may be a page fault or a neighbour. Lag counts once it has been seen for this long,
const LASTING: Duration = Duration::from_millis(100);
/// and until it has not been seen for this long.
const QUIET: Duration = Duration::from_millis(250);
/// How long it dozes while calls are few and far between, unless one comes.
const DOZE: Duration = Duration::from_secs(1);
const DOZING: u64 = Tick::NEVER.0;

/// Starts the monitor if there is none. A monitor that is far overdue shows lag by itself, which a
/// starved task could not report.
#[cold]
pub(crate) fn check_on(state: &Shared<State>, now: Tick) {
    match state.monitor_due.load(Relaxed) {
        _ if state.gate.is_stood_down() => {}
        0 => {
            if let Ok(runtime) = Handle::try_current()
                && state.monitor_due.compare_exchange(0, (now + BEAT).0, Relaxed, Relaxed).is_ok()
            {
                runtime.spawn(Monitor(state.clone()).run());
            }
        }
        DOZING if rouse(state, now) => state.monitor_roused.notify_one(),
        due if state.settings.load().lag.is_some_and(|lag| now > Tick(due) + lag + LASTING) => {
            state.is_lagging.store(true, Relaxed);
        }
        _ => {}
    }
}

fn rouse(state: &State, now: Tick) -> bool {
    state.monitor_due.compare_exchange(DOZING, (now + BEAT).0, Relaxed, Relaxed).is_ok()
}

struct Monitor(Shared<State>);

impl Monitor {
    async fn run(self) {
        let state = &*self.0;
        let mut triggers = Triggers::new(state);
        let (mut late_since, mut last_late) = (None, Tick::ZERO);
        let mut arrivals = (Tick::now(), 0.0);
        loop {
            let due = Tick(state.monitor_due.load(Relaxed));
            tokio::time::sleep_until(due.instant()).await;
            if state.gate.is_stood_down() {
                return;
            }
            let now = Tick::now();
            state.monitor_due.store((now + BEAT).0, Relaxed);

            let is_late = state.settings.load().lag.is_some_and(|lag| now > due + lag);
            let was_late_since = std::mem::replace(&mut late_since, is_late.then_some(due));
            if let (true, Some(since)) = (is_late, was_late_since) {
                late_since = Some(since);
                if now >= since + LASTING {
                    last_late = now;
                }
            }
            state.is_lagging.store(now < last_late + QUIET, Relaxed);
            triggers.read(state, now);
            state.step(now);

            let arrived = state.traffic.totals().arrivals();
            if arrived != arrivals.1 {
                arrivals = (now, arrived);
            } else if now > arrivals.0 + QUIET && state.is_at_rest() {
                return;
            }
            // Or thousands of shedders with a call now and then would fill the runtime with beats.
            if !is_late && state.is_calm() {
                state.monitor_due.store(DOZING, Relaxed);
                let _ = tokio::time::timeout(DOZE, state.monitor_roused.notified()).await;
                rouse(state, Tick::now());
            }
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.0.is_lagging.store(false, Relaxed);
        // Nobody would lift it, and the next monitor reads the gauges afresh.
        self.0.cut.store(0, Relaxed);
        self.0.set_tripped(None);
        self.0.monitor_due.store(0, Relaxed);
    }
}
