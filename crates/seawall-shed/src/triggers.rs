//! Thresholds on the system's and the user's gauges. While one is exceeded, a growing share of
//! calls is turned away, until the gauge settles at it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::time::Tick;

use crate::state::State;
#[cfg(feature = "system")]
use crate::system::System;
use crate::traffic::Totals;

const PERIOD: Duration = Duration::from_millis(100);
/// Some calls always get in, or a gauge that only they move would never come down.
const LEAST_SHARE: f64 = 0.01;

struct UserGauge<F: ?Sized = dyn Fn() -> f64 + Send + Sync> {
    name: String,
    threshold: f64,
    read: F,
}

/// A gauge of the user's own that a [`Shed`](crate::Shed) watches, until this is dropped.
#[must_use = "the gauge is no longer watched once this is dropped"]
pub struct Trigger(Arc<UserGauge>);

impl fmt::Debug for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Trigger").field(&self.0.name).finish()
    }
}

#[derive(Debug, Default)]
pub(crate) struct UserGauges(Mutex<Vec<Weak<UserGauge>>>);

impl UserGauges {
    pub(crate) fn add(
        &self,
        name: String,
        threshold: f64,
        read: impl Fn() -> f64 + Send + Sync + 'static,
    ) -> Trigger {
        let gauge: Arc<UserGauge> = Arc::new(UserGauge { name, threshold, read });
        let mut gauges = self.0.lock();
        gauges.retain(|gauge| gauge.strong_count() > 0);
        gauges.push(Arc::downgrade(&gauge));
        Trigger(gauge)
    }
}

pub(crate) struct Triggers {
    #[cfg(feature = "system")]
    system: System,
    last: (Tick, Totals),
}

impl Triggers {
    pub(crate) fn new(state: &State) -> Triggers {
        Triggers {
            #[cfg(feature = "system")]
            system: System::default(),
            last: (Tick::now(), state.traffic.totals()),
        }
    }

    pub(crate) fn read(&mut self, state: &State, now: Tick) {
        let (since, before) = self.last;
        let settings = &state.settings;
        // A rate needs some calls in each period to be measured at all.
        let period = settings
            .inbound_rate
            .map_or(PERIOD, |rate| PERIOD.max((rate.period / rate.count).saturating_mul(10)));
        if now < since + period {
            return;
        }
        self.last = (now, state.traffic.totals());
        let (seen, span) = (self.last.1 - before, now.since(since).as_secs_f64());
        let users: Vec<_> = state.gauges.0.lock().iter().filter_map(Weak::upgrade).collect();

        // Each gauge as a multiple of its threshold.
        let built_in = [
            #[cfg(feature = "system")]
            ("cpu", settings.cpu.and_then(|most| Some(self.system.cpu(now)? / most.fraction()))),
            #[cfg(feature = "system")]
            (
                "load_average",
                settings.load_average.and_then(|most| Some(System::load_average()? / most)),
            ),
            (
                "inbound_rate",
                settings.inbound_rate.map(|most| seen.entered() / span / most.each_second()),
            ),
            ("in_flight", settings.in_flight.map(|most| seen.inside() / f64::from(most))),
            ("latency", settings.latency.map(|most| seen.latency() / most.as_secs_f64())),
        ];
        let of_user = users.iter().map(|gauge| {
            let value = catch_unwind(AssertUnwindSafe(&gauge.read)).ok();
            (
                gauge.name.as_str(),
                value.map(|value| 1.0 + (value - gauge.threshold) / gauge.threshold.abs()),
            )
        });
        let readings =
            built_in.into_iter().chain(of_user).filter_map(|(name, ratio)| Some((name, ratio?)));
        let worst =
            readings.filter(|(_, ratio)| !ratio.is_nan()).max_by(|a, b| a.1.total_cmp(&b.1));

        let share = 1.0 - f64::from(state.cut.load(Relaxed)) / 1000.0;
        let step =
            worst.map_or(f64::MAX, |(_, ratio)| 1.0 / ratio.max(1e-9)).sqrt().clamp(0.7, 1.3);
        let cut = ((1.0 - (share * step).clamp(LEAST_SHARE, 1.0)) * 1000.0).round() as u32;
        state.cut.store(cut, Relaxed);
        state.set_tripped(worst.filter(|_| cut > 0).map(|(name, _)| name.to_owned()));
    }
}
