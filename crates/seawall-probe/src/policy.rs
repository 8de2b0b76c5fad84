//! Which calls a probe lets in.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use seawall_breaker::Breaker;
use seawall_core::RejectionKind;
use seawall_core::admit::{Admission, NoWait, Policy};
use seawall_core::time::Tick;

use crate::{Probe, State};

/// The share of calls that a ramp begins with.
const FIRST_SHARE: f64 = 0.1;
/// Calls this far apart are no load, so a ramp refuses none of them.
const QUIET_GAP: Duration = Duration::from_millis(100);

impl State {
    #[inline]
    pub(crate) fn is_tripped(&self) -> bool {
        self.orders.load().breaker.as_ref().is_some_and(Breaker::is_tripped)
    }

    #[inline]
    fn refusal(&self) -> Option<RejectionKind> {
        if self.checks.load(Relaxed) == 0 {
            None
        } else if self.is_tripped() {
            Some(RejectionKind::BreakerOpen)
        } else if self.down.load(Relaxed) != 0 {
            Some(RejectionKind::DependencyDown)
        } else {
            let ends = self.ramp_ends.load(Relaxed);
            (ends != 0 && !self.ramp_admits(Tick(ends))).then_some(RejectionKind::Throttled)
        }
    }

    #[cold]
    fn ramp_admits(&self, ends: Tick) -> bool {
        let now = Tick::now();
        if ends <= now {
            let _ = self.ramp_ends.compare_exchange(ends.0, 0, Relaxed, Relaxed);
            return true;
        }
        let ramp = self.orders.load().settings.ramp;
        let withheld = (1.0 - FIRST_SHARE) * ends.since(now).div_duration_f64(ramp);
        let admits = Tick(self.last_admitted.load(Relaxed)) + QUIET_GAP <= now
            || fastrand::f64() >= withheld;
        if admits {
            self.last_admitted.store(now.0, Relaxed);
        }
        admits
    }
}

impl<Req> Policy<Req> for Probe {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline]
    fn admit(&self, _: &Req) -> Admission<(), NoWait<()>> {
        let Some(kind) = self.0.refusal() else { return Admission::Go(None) };
        let State { meter, orders, .. } = &*self.0;
        let interval = orders.load().settings.interval;
        Admission::refuse(meter, meter.rejection(kind).with_retry_after(interval))
    }
}
