//! A resource's counters and latencies.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Resource, ResourceSnapshot};
use crate::LatencyCounts;
use crate::histogram::Histogram;
use crate::meter::Tally;
use crate::publisher::{Publication, Publisher};

pub(super) struct Numbers {
    publication: Publication,
    tallies: Mutex<Vec<Arc<Tally>>>,
    latency: OnceLock<Box<Histogram>>,
    publisher: Arc<Publisher>,
}

impl Numbers {
    pub(super) fn new(publisher: Arc<Publisher>) -> Numbers {
        let (publication, tallies, latency) = Default::default();
        Numbers { publication, tallies, latency, publisher }
    }
}

impl Resource {
    /// Its health and numbers now.
    pub fn snapshot(&self) -> ResourceSnapshot {
        let mut stages = BTreeMap::new();
        let tallies = self.numbers().tallies.lock().clone();
        tallies.iter().for_each(|tally| tally.add_to(&mut stages));
        let (name, side, critical) = (self.shared_name(), self.side(), self.is_critical());
        ResourceSnapshot {
            name,
            side,
            critical,
            status: self.status(),
            pressure: self.pressure(),
            stages,
        }
    }

    /// How long its calls have taken to their response heads, if it is a stack's.
    pub fn latency(&self) -> LatencyCounts {
        self.numbers().latency.get().map(|it| it.snapshot()).unwrap_or_default()
    }

    /// Adds `calls` calls that took `latency`.
    #[doc(hidden)]
    pub fn record_latency(&self, latency: Duration, calls: u32) {
        self.numbers().latency.get_or_init(Box::default).record(latency, calls);
    }

    pub(crate) fn tally_of(&self, stage: &str) -> Option<Arc<Tally>> {
        self.numbers().tallies.lock().iter().find(|tally| tally.stage == stage).cloned()
    }

    pub(crate) fn add_tally(&self, tally: Arc<Tally>) {
        self.numbers().tallies.lock().push(tally);
    }

    pub(crate) fn publication(&self) -> &Publication {
        &self.numbers().publication
    }

    /// Has the metrics published soon.
    #[inline]
    pub(crate) fn touch(&self) {
        if !self.numbers().publication.is_busy() {
            self.numbers().publisher.enlist(self);
        }
    }
}
