//! Named switches. Off always means stepped down: a route refuses, a fragment is left out, a cache
//! serves what it has, writes are queued, a job waits.

mod board;
mod settings;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;

use crate::meter::{Event, Meter};
use crate::shared::Shared;
use crate::time::Tick;
use crate::{Degraded, Health, Rejection, RejectionKind, Resource, Signal, Status, degraded};
pub(crate) use board::Board;
pub use board::Switches;
pub use settings::{Level, Mode, SwitchSettings};
use state::{Orders, Position};

/// One switch, from [`Registry::switch`](crate::Registry::switch). Clones are the same switch.
///
/// It reports as the resource `switch.NAME`, which is degraded while it is off.
#[derive(Clone, Debug)]
pub struct Switch(Shared<State>);

#[derive(Debug)]
struct State {
    name: Arc<str>,
    /// Not zero while it is on whatever the clock, pressure and health say.
    is_surely_on: AtomicU64,
    is_asked_for: AtomicBool,
    /// Whether the program, and not only the rules, has given it settings.
    is_configured: AtomicBool,
    orders: ArcSwap<Orders>,
    /// Until when a trigger that has let go still keeps it off. Zero once that has passed.
    held_until: AtomicU64,
    /// Also keeps changes in order.
    signal: Mutex<Signal>,
    meter: Meter,
}

crate::shareable!(State);

impl Switch {
    fn new(name: Arc<str>, resource: &Resource) -> Switch {
        Switch(Shared::new(State {
            name,
            is_surely_on: 1.into(),
            is_asked_for: false.into(),
            is_configured: false.into(),
            orders: ArcSwap::default(),
            held_until: 0.into(),
            signal: resource.signal().lasting().into(),
            meter: Meter::new(resource, "switch"),
        }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its entry in the health registry.
    pub fn resource(&self) -> &Resource {
        self.0.meter.resource()
    }

    /// Whether it is on now. To leave something out while it is not, use [`run`](Self::run).
    #[inline]
    pub fn is_on(&self) -> bool {
        self.off_until().is_none() || self.0.meter.observes()
    }

    /// The mode in force: an operator's, or else that of its settings.
    pub fn mode(&self) -> Mode {
        self.0.orders.load().mode(Tick::now()).0
    }

    /// Overrides its settings until [`clear`](Self::clear), or until `expiry` has passed.
    pub fn set(&self, mode: Mode, expiry: Option<Duration>) {
        self.change(|orders| orders.manual = Some((mode, after(expiry))));
    }

    /// Lets its settings decide again.
    pub fn clear(&self) {
        self.change(|orders| orders.manual = None);
    }

    /// Runs `fragment` if the switch is on. Otherwise the answer in the making is marked partial.
    pub async fn run<F: IntoFuture>(&self, fragment: F) -> Option<F::Output> {
        match self.off_until() {
            None => {}
            Some(_) if self.0.meter.observes() => self.0.meter.count(Event::WouldReject),
            Some(_) => {
                self.0.meter.count(Event::FellBack);
                degraded::note(Degraded::Partial);
                return None;
            }
        }
        Some(fragment.await)
    }

    /// The rejection of a call while the switch is off, which this counts. Only then is
    /// `is_covered` asked whether the call is behind the switch.
    #[inline]
    pub fn refusal(&self, is_covered: impl FnOnce() -> bool) -> Option<Rejection> {
        let until = self.off_until().filter(|_| is_covered())?;
        let wait = until.time_left();
        let meter = &self.0.meter;
        meter.enforce(meter.rejection(RejectionKind::SwitchedOff).with_retry_after(wait))
    }

    /// If it is off, or would be if it did not only observe, until when at least.
    #[inline]
    fn off_until(&self) -> Option<Tick> {
        if self.0.is_surely_on.load(Relaxed) != 0 { None } else { self.ordered_off_until() }
    }

    fn ordered_off_until(&self) -> Option<Tick> {
        let orders = self.0.orders.load();
        if orders.next_lapse.is_some_and(|lapse| lapse <= Tick::now()) {
            // Time alone cannot make the health report worse, so whoever looks first renews it.
            self.change(|_| ());
        }
        match orders.position() {
            Position::On => None,
            Position::Off { until, .. } => Some(until),
            Position::Automatic if orders.strain.holds() => Some(self.hold(&orders)),
            Position::Automatic => {
                let held = self.0.held_until.load(Relaxed);
                if held != 0 && Tick(held) <= Tick::now() {
                    let _ = self.0.held_until.compare_exchange(held, 0, Relaxed, Relaxed);
                    return None;
                }
                (held != 0).then_some(Tick(held))
            }
        }
    }

    /// Keeps it off for a while, as the relief that it brings would otherwise turn it on again.
    #[cold]
    fn hold(&self, orders: &Orders) -> Tick {
        let held = Tick(self.0.held_until.load(Relaxed));
        if held >= Tick::now() + orders.settings.hold {
            return held;
        }
        // Read again under the lock, or a hold that has just been shortened could come back.
        let signal = self.0.signal.lock();
        let until = self.0.orders.load().longest_hold(Tick::now());
        self.0.held_until.fetch_max(until.0, Relaxed);
        self.report(signal);
        until
    }

    fn change(&self, edit: impl FnOnce(&mut Orders)) {
        let signal = self.0.signal.lock();
        let mut orders = Orders::clone(&self.0.orders.load());
        edit(&mut orders);
        orders.tidy(Tick::now());
        self.0.held_until.fetch_min(orders.longest_hold(Tick::now()).0, Relaxed);
        let is_surely_on = orders.is_surely_on();
        self.0.meter.set_observe_only(orders.settings.observe_only);
        self.0.orders.store(orders.into());
        self.0.is_surely_on.store(is_surely_on.into(), Relaxed);
        self.report(signal);
    }

    fn report(&self, signal: parking_lot::MutexGuard<'_, Signal>) {
        let orders = self.0.orders.load();
        let held = Tick(self.0.held_until.load(Relaxed));
        let off = |reason: String, until| {
            signal.set_until(Status::degraded(reason), until, Health::Healthy, "")
        };
        let announcement = match orders.position() {
            _ if orders.settings.observe_only => signal.set(Status::healthy()),
            Position::Off { until, reason } => off(reason.into(), until),
            Position::Automatic if held > Tick::now() => match orders.strain.need_down() {
                Some(need) => off(format!("off while {} is down", need.name()), held),
                None => off("off under pressure".into(), held),
            },
            _ => signal.set(Status::healthy()),
        };
        // Whoever reads the log may look at this switch.
        drop(signal);
        drop(announcement);
    }
}

fn after(expiry: Option<Duration>) -> Tick {
    expiry.map_or(Tick::NEVER, |expiry| Tick::now() + expiry)
}
