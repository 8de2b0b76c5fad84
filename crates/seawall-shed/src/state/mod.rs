//! Runs the controller, and publishes what it finds.

mod change;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::gate::Gate;
use seawall_core::live::Live;
use seawall_core::meter::{Gauge, Meter};
use seawall_core::shared::Shared;
use seawall_core::time::Tick;
use seawall_core::{Pressure, Priority, Resource, Signal, Status, shareable};
use tokio::sync::Notify;

use crate::controller::{Controller, Occupancy};
use crate::lingering::Lingering;
use crate::sessions::Sessions;
use crate::terms::Class;
use crate::traffic::{Totals, Traffic};
use crate::triggers::UserGauges;
use crate::{ShedSettings, monitor};

const STEP: Duration = Duration::from_millis(5);
/// How long pressure is reported after its last sign.
const AFTERGLOW: Duration = Duration::from_secs(1);

/// An `f64` that one thread writes and all read.
#[derive(Debug, Default)]
pub(crate) struct Reading(AtomicU64);

impl Reading {
    #[inline]
    pub(crate) fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    pub(crate) fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }
}

#[derive(Debug)]
pub(crate) struct State {
    /// Whether it has stood down is written under the lock.
    pub(crate) gate: Arc<Gate>,
    pub(crate) traffic: Traffic,
    pub(crate) lingering: Lingering,
    pub(crate) settings: Live<ShedSettings>,
    pub(crate) sessions: Sessions,
    pub(crate) meter: Meter,
    pub(crate) gauges: UserGauges,
    next_step: AtomicU64,
    /// False while every call is simply let in up to the limit.
    pub(crate) is_selective: AtomicBool,
    pub(crate) is_standing: AtomicBool,
    pub(crate) is_lagging: AtomicBool,
    /// Whether admitted calls go to the back of the scheduler's queue before they run.
    pub(crate) yields: AtomicBool,
    /// The per-mille of normal calls that the system triggers turn away.
    pub(crate) cut: AtomicU32,
    pub(crate) latency: Reading,
    pub(crate) baseline: Reading,
    /// When the monitor should next run. Zero while there is none, and never while it dozes.
    pub(crate) monitor_due: AtomicU64,
    pub(crate) monitor_roused: Notify,
    levels: Arc<Levels>,
    signal: Signal,
    control: Mutex<Control>,
}

shareable!(State);

#[derive(Debug, Default)]
struct Levels {
    pressure: Reading,
    demand: Reading,
}

#[derive(Debug)]
struct Control {
    controller: Controller,
    last: Totals,
    /// Since when every step has found calls being held back.
    queue_since: Option<Tick>,
    last_held: Tick,
    last_high: Tick,
    last_refused: Tick,
    newest_first: bool,
    /// The trigger that is over its threshold.
    tripped: Option<String>,
    reported: Status,
    demand_since: (Tick, Totals),
}

impl State {
    pub(crate) fn new(resource: &Resource, settings: ShedSettings) -> State {
        let controller = Controller::new(settings.min_limit, settings.max_limit);
        let (gate, levels) = (Arc::new(Gate::new(controller.limit())), Arc::<Levels>::default());
        let level = |pick: fn(&Levels) -> &Reading| -> Gauge {
            let levels = levels.clone();
            Box::new(move || pick(&levels).get())
        };
        let mut gauges = gate.gauges();
        gauges.extend([("pressure", level(|it| &it.pressure)), ("demand", level(|it| &it.demand))]);
        let meter =
            Meter::with_gauges(resource, "shed", gauges).observe_only(settings.observe_only);
        let sessions = Sessions::default();
        sessions.follow(&settings, &meter);
        State {
            meter,
            sessions,
            signal: resource.signal().lasting(),
            control: Mutex::new(Control {
                controller,
                last: Totals::default(),
                queue_since: None,
                last_held: Tick::ZERO,
                last_high: Tick::ZERO,
                last_refused: Tick::ZERO,
                newest_first: false,
                tripped: None,
                reported: Status::healthy(),
                demand_since: Default::default(),
            }),
            gate,
            levels,
            settings: Live::new(settings),
            traffic: Traffic::default(),
            lingering: Lingering::default(),
            gauges: UserGauges::default(),
            next_step: AtomicU64::new(0),
            is_selective: false.into(),
            is_standing: false.into(),
            is_lagging: false.into(),
            yields: false.into(),
            cut: 0.into(),
            latency: Reading::default(),
            baseline: Reading::default(),
            monitor_due: 0.into(),
            monitor_roused: Notify::new(),
        }
    }

    #[inline]
    pub(crate) fn step_if_due(state: &Shared<State>, now: Tick) {
        if now.0 >= state.next_step.load(Relaxed) {
            monitor::check_on(state, now);
            state.step(now);
        }
    }

    pub(crate) fn set_tripped(&self, trigger: Option<String>) {
        self.control.lock().tripped = trigger;
    }

    #[cold]
    pub(crate) fn step(&self, now: Tick) {
        let Some(mut guard) = self.control.try_lock() else { return };
        let control = &mut *guard;
        self.next_step.store((now + STEP).0, Relaxed);
        if self.gate.is_stood_down() {
            return;
        }
        let (gate, totals) = (&self.gate, self.traffic.totals());
        let recent = totals - std::mem::replace(&mut control.last, totals);
        let (inside, waiting) = (gate.inside(), gate.waiting());
        let lingering = self.lingering.update(now, inside, control.controller.latency());
        let limit = control.controller.step(now, totals, Occupancy { inside, lingering, waiting });
        if control.controller.take_hang() {
            // They would fill the lower limit, and keep out calls that a guard answers at once.
            self.lingering.write_off(now, inside);
        }
        self.latency.set(control.controller.latency());
        self.baseline.set(control.controller.baseline());
        gate.set_limit(limit);

        if recent.held() > 0.0 || gate.waiting() > 0 {
            control.last_held = now;
        }
        if recent.refused() > 0.0 {
            control.last_refused = now;
        }
        let stands = self.shape_queue(control, now);
        let (is_lagging, is_cutting) = (self.is_lagging.load(Relaxed), self.cut.load(Relaxed) > 0);
        let was_yielding = self.yields.load(Relaxed) && control.controller.is_saturated();
        self.yields.store(is_lagging || was_yielding, Relaxed);
        self.is_selective.store(stands || is_lagging || is_cutting || was_yielding, Relaxed);
        if stands || is_lagging || (is_cutting && recent.arrivals() > 0.0) {
            control.last_high = now;
        }

        self.publish_levels(control, totals, now);
        let status = match &control.tripped {
            _ if now >= control.last_refused.min(control.last_high) + AFTERGLOW => {
                Status::healthy()
            }
            Some(trigger) => {
                Status::degraded(format!("shedding load: {trigger} is over its threshold"))
            }
            None => Status::degraded("shedding load"),
        };
        if status != control.reported {
            control.reported = status.clone();
            let announcement = self.signal.set(status);
            drop(guard);
            drop(announcement);
        }
    }

    /// Returns whether the queue stands: the backend is full, and the queue does not go away.
    fn shape_queue(&self, control: &mut Control, now: Tick) -> bool {
        let latency = Duration::from_secs_f64(control.controller.latency());
        let was_standing = self.is_standing.load(Relaxed);
        let is_refusing = now < control.last_held + latency.max(Duration::from_millis(100));
        let is_held = self.gate.waiting() > 0
            || ((was_standing || self.settings.load().queue == 0) && is_refusing);
        control.queue_since = is_held.then(|| control.queue_since.unwrap_or(now));
        let age = control.queue_since.map_or(Duration::ZERO, |since| now.since(since));

        let has_lasted = age > latency.max(Duration::from_millis(50)) || (was_standing && is_held);
        let stands = control.controller.is_saturated() && has_lasted;
        self.is_standing.store(stands, Relaxed);
        if stands && !was_standing {
            let critical = Class { priority: Priority::Critical, session: None };
            self.gate.trim(self.short_queue(), critical.rank());
            self.gate.trim(self.gate.limit(), u8::MAX);
        }
        // In a long queue the oldest are the likeliest to have been given up by their turn.
        let long = Duration::from_millis(20);
        let newest_first =
            !stands && age > if latency.is_zero() { long } else { long.min(latency) };
        if std::mem::replace(&mut control.newest_first, newest_first) != newest_first {
            self.gate.set_newest_first(newest_first);
        }
        stands
    }

    fn publish_levels(&self, control: &mut Control, totals: Totals, now: Tick) {
        let pressure = match () {
            () if now < control.last_high + AFTERGLOW => Pressure::High,
            () if now < control.last_held + AFTERGLOW => Pressure::Elevated,
            () => Pressure::Normal,
        };
        self.levels.pressure.set((pressure as u8).into());
        self.meter.resource().set_pressure(pressure);

        let (since, before) = control.demand_since;
        if now >= since + AFTERGLOW {
            let seen = totals - before;
            let in_use = seen.inside() / f64::from(self.gate.limit());
            let asked = seen.arrivals() / seen.entered().max(1.0);
            self.levels.demand.set(if seen.refused() > 0.0 { asked } else { in_use.min(1.0) });
            control.demand_since = (now, totals);
        }
    }

    /// The calls that are asked for, as a multiple of those that there is room for.
    pub(crate) fn demand(&self) -> f64 {
        self.levels.demand.get()
    }

    /// Whether no call is here, and the next would simply be let in.
    pub(crate) fn is_calm(&self) -> bool {
        self.gate.inside() + self.gate.waiting() == 0
            && self.levels.pressure.get() == 0.0
            && !self.is_selective.load(Relaxed)
    }

    /// Whether nothing is left that only the passing of time would clear.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.gate.waiting() == 0
            && self.levels.pressure.get() == 0.0
            && self.levels.demand.get() == 0.0
    }
}
