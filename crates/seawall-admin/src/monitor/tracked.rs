//! What the monitor keeps about one resource.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use seawall_core::time::Tick;
use seawall_core::{Health, Resource, ResourceSnapshot};
use seawall_stack::Seawall;
use serde::Serialize;
use serde_json::{Value, json};

use super::breaker::{self, BreakerPlace};
use super::routes::Routes;
use super::sample::{Flow, Levels, Sample, Totals};
use super::words::pressure_name;
use super::{Layout, Millis, fit_to_show};

/// Rates over a shorter time than this would be mostly noise.
const SHORTEST_SPAN: Duration = Duration::from_millis(500);
/// How long after its last change a resource is still read every second.
const STAYS_BUSY: Duration = Duration::from_secs(15);

/// A resource as the API shows it.
#[derive(Debug, Serialize)]
pub(super) struct Row {
    side: &'static str,
    name: Arc<str>,
    #[serde(flatten)]
    standing: Standing,
    /// When its health became what it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Millis>,
    sample: Sample,
}

#[derive(Debug, Default, PartialEq, Serialize)]
struct Standing {
    critical: bool,
    health: &'static str,
    reason: String,
    pressure: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    forceable: bool,
    #[serde(skip_serializing_if = "is_default")]
    marks: u64,
    #[serde(skip_serializing_if = "is_default")]
    parked: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) struct Tracked {
    resource: Resource,
    pub(super) row: Row,
    pub(super) has_changed: bool,
    /// The samples that differ from the one before.
    history: VecDeque<Sample>,
    totals: Totals,
    totals_at: Option<Tick>,
    busy_until: Tick,
    breaker: Option<BreakerPlace>,
    routes: Routes,
    /// How many it had at the last reading. A name can be registered before its stack is built.
    stages: usize,
}

impl Tracked {
    /// `born` is when it had no calls yet, if that is known.
    pub(super) fn new(resource: Resource, born: Option<Tick>) -> Tracked {
        let (side, name) = (resource.side().name(), resource.shared_name());
        let (standing, sample, history, totals) = Default::default();
        let row = Row { side, name, standing, since: None, sample };
        Tracked {
            resource,
            row,
            has_changed: false,
            history,
            totals,
            totals_at: born,
            busy_until: Tick::ZERO,
            breaker: None,
            routes: Routes::default(),
            stages: 0,
        }
    }

    pub(super) fn is_forgotten(&self) -> bool {
        !self.resource.is_registered()
    }

    pub(super) fn is_busy(&self, now: Tick) -> bool {
        self.history.is_empty() || now < self.busy_until
    }

    /// Brings the row up to date, and says whether it has changed.
    pub(super) fn read(
        &mut self,
        wall: &Seawall,
        layout: &Layout,
        has_new_rules: bool,
        now: Tick,
        at: Millis,
    ) -> bool {
        let snapshot = self.resource.snapshot();
        let stages = std::mem::replace(&mut self.stages, snapshot.stages.len());
        if has_new_rules || stages != self.stages {
            self.breaker = BreakerPlace::of(layout, &snapshot);
            self.routes.learn(wall, layout, &self.resource);
        }
        let level = |stage, name| snapshot.gauge(stage, name).unwrap_or(0.0) as u64;
        let standing = Standing {
            critical: snapshot.critical,
            health: snapshot.status.health.name(),
            reason: fit_to_show(&snapshot.status.reason),
            pressure: pressure_name(snapshot.pressure),
            forceable: self.breaker.is_some(),
            marks: level("mark", "marks"),
            parked: level("write_behind", "parked"),
        };
        let flow = self.flow(wall, &snapshot, now);
        let levels = Levels::of(&snapshot, breaker::state(wall, self.breaker.as_ref(), &snapshot));

        let (row, is_first) = (&mut self.row, self.history.is_empty());
        let has_new_sample = is_first || (&flow, &levels) != (&row.sample.flow, &row.sample.levels);
        let has_changed = has_new_sample || standing != row.standing;
        if (has_changed && !is_first) || flow != Flow::default() {
            self.busy_until = now + STAYS_BUSY;
        }
        if standing.health != row.standing.health {
            let is_impaired = snapshot.status.health != Health::Healthy;
            row.since = (is_impaired && !is_first).then_some(at);
        }
        row.standing = standing;
        if has_new_sample {
            row.sample = Sample { at, flow, levels };
            self.history.push_back(row.sample.clone());
        }
        has_changed
    }

    fn flow(&mut self, wall: &Seawall, snapshot: &ResourceSnapshot, now: Tick) -> Flow {
        let span = self.totals_at.map(|then| now.since(then));
        if span.is_some_and(|span| span < SHORTEST_SPAN) {
            return self.row.sample.flow.clone();
        }
        let totals = Totals::of(snapshot, self.routes.rejected(wall), self.resource.latency());
        let flow = span.map(|span| totals.since(&self.totals, span)).unwrap_or_default();
        (self.totals, self.totals_at) = (totals, Some(now));
        flow
    }

    /// Whether it has more than the few samples that an idle resource has.
    pub(super) fn has_history(&self) -> bool {
        self.history.len() > 2
    }

    pub(super) fn keep_samples(&mut self, most: usize) {
        self.history.drain(..self.history.len().saturating_sub(most));
        self.history.shrink_to(most + most / 4);
    }

    pub(super) fn detail(&self) -> Value {
        let stages = self.resource.snapshot().stages.into_iter().map(|(stage, numbers)| {
            let counts = numbers.counts.iter().map(|(event, &count)| (event.name(), count));
            (stage, json!({ "counts": Value::from_iter(counts), "gauges": numbers.gauges }))
        });
        let mut detail = json!(self.row);
        (detail["history"], detail["stages"]) = (json!(self.history), stages.collect());
        detail
    }
}
