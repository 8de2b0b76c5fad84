//! Holds work back, and lets it out again at a pace that grows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::headcount::{Counted, Headcount};
use seawall_core::live::Live;
use seawall_core::meter::{Event, Meter};
use seawall_core::time::Tick;
use seawall_core::{Pressure, Registry, Resource, Strain, shareable};
use tokio::sync::{Mutex, Notify};
use tokio::time::{sleep, timeout_at};

use crate::DeferSettings;

/// The gap between the first two releases. Each later gap is a tenth shorter.
const FIRST_GAP: Duration = Duration::from_millis(250);
/// Below this the pace is no longer held.
const SHORTEST_GAP: Duration = Duration::from_micros(10);
/// The gap between releases of overdue work, which goes into a service that is still busy.
const OVERDUE_GAP: Duration = Duration::from_millis(10);

/// What the valves of one scheduler share: their numbers, and the order and pace of release.
#[derive(Clone, Debug)]
pub(crate) struct Valves {
    registry: Registry,
    meter: Meter,
    pace: Arc<Pace>,
}

#[derive(Debug)]
struct Pace {
    /// Its holder is next. The value is the last release, and the gap that follows it.
    turn: Mutex<(Tick, Duration)>,
    overdue_turn: Mutex<()>,
    waiting: Headcount,
}

impl Valves {
    pub(crate) fn new(registry: &Registry, resource: &Resource) -> Valves {
        let turn = Mutex::new((Tick::ZERO, FIRST_GAP));
        let pace =
            Arc::new(Pace { turn, overdue_turn: Mutex::new(()), waiting: Headcount::default() });
        let meter = Meter::with_gauges(resource, "defer", vec![("queued", pace.waiting.gauge())]);
        Valves { registry: registry.clone(), meter, pace }
    }

    pub(crate) fn valve(&self, settings: DeferSettings) -> Arc<Valve> {
        let Valves { registry, meter, pace } = self.clone();
        let has_needs = (!settings.needs.is_empty()).into();
        let meter = meter.observe_only(settings.observe_only);
        let (tuning, retuned) = (Live::new(Tuning::new(&registry, settings)), Notify::new());
        let waiting = Headcount::default();
        Arc::new(Valve { registry, tuning, has_needs, retuned, meter, pace, waiting })
    }
}

#[derive(Debug)]
pub(crate) struct Tuning {
    pub(crate) settings: DeferSettings,
    needs: Strain,
}

shareable!(Tuning);

impl Tuning {
    fn new(registry: &Registry, settings: DeferSettings) -> Tuning {
        Tuning { needs: Strain::new(registry, None, &settings.needs, None), settings }
    }
}

#[derive(Debug)]
pub(crate) struct Valve {
    pub(crate) registry: Registry,
    pub(crate) tuning: Live<Tuning>,
    /// So that work without needs does not read the tuning.
    has_needs: AtomicBool,
    retuned: Notify,
    pub(crate) meter: Meter,
    pace: Arc<Pace>,
    waiting: Headcount,
}

/// A place among the waiting, given up on drop.
pub(crate) struct Place {
    valve: Arc<Valve>,
    /// At its valve, and among all of the same pace.
    _counted: [Counted; 2],
}

impl Valve {
    pub(crate) fn update(&self, settings: DeferSettings) {
        if settings == self.tuning.load().settings {
            return;
        }
        self.tuning.replace(|_| {
            self.has_needs.store(!settings.needs.is_empty(), Relaxed);
            self.meter.set_observe_only(settings.observe_only);
            Tuning::new(&self.registry, settings)
        });
        self.retuned.notify_waiters();
    }

    #[inline]
    fn needs_are_up(&self) -> bool {
        !self.has_needs.load(Relaxed) || !self.tuning.load().needs.holds()
    }

    #[inline]
    fn is_clear(&self) -> bool {
        self.registry.pressure() < Pressure::High && self.needs_are_up()
    }

    /// Whether work may go ahead now. It never overtakes work that waits.
    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        let is_open = self.waiting.get() == 0 && self.is_clear();
        if !is_open && self.meter.observes() {
            self.meter.count(Event::WouldReject);
            return true;
        }
        is_open
    }

    pub(crate) fn join(self: &Arc<Self>, capacity: u32) -> Option<Place> {
        let _counted = [self.waiting.add_within(capacity)?, self.pace.waiting.add()];
        self.meter.count(Event::Queued);
        Some(Place { valve: self.clone(), _counted })
    }
}

impl Place {
    /// Waits for its turn, but not beyond `until`.
    pub(crate) async fn wait(self, until: Tick) {
        let valve = &*self.valve;
        if timeout_at(until.instant(), self.turn()).await.is_err() {
            let _turn = valve.pace.overdue_turn.lock().await;
            sleep(OVERDUE_GAP).await;
            valve.meter.count(Event::Overdue);
        }
    }

    async fn turn(&self) {
        let valve = &*self.valve;
        let mut changes = valve.registry.subscribe();
        loop {
            // Before the line, so that work whose dependency is down does not hold up the rest.
            let retuned = valve.retuned.notified();
            tokio::select! {
                biased;
                () = changes.watch(|_| valve.needs_are_up().then_some(())) => {}
                () = retuned => continue,
            }
            let mut turn = valve.pace.turn.lock().await;
            // New pressure does not cost it its place.
            while valve.needs_are_up() {
                changes
                    .watch(|registry| (registry.pressure() < Pressure::High).then_some(()))
                    .await;
                let (last, gap) = *turn;
                // After any pause in the releases, they begin slowly again.
                let gap = if Tick::now() > last + FIRST_GAP { FIRST_GAP } else { gap };
                if gap >= SHORTEST_GAP {
                    sleep(gap).await;
                }
                if valve.is_clear() {
                    *turn = (Tick::now(), gap.mul_f64(0.9));
                    return;
                }
            }
        }
    }
}
