//! `/metrics`, read straight from the registry, so that it needs no recorder and never lags.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use seawall_core::{LatencyCounts, Registry, Resource};
use seawall_sources::blocking;
use seawall_stack::Seawall;
use tokio::sync::Mutex;

const LATENCY: &str = "latency_seconds";
const BUCKET_MILLIS: [u64; 14] =
    [1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000];

pub(crate) fn routes() -> Router<Seawall> {
    // One at a time, or whoever can reach public metrics could take every core.
    let turn = Arc::new(Mutex::new(()));
    let scrape = async move |State(wall): State<Seawall>| {
        let turn = turn.lock_owned().await;
        let text = blocking(move || {
            let _turn = turn;
            Families::of(wall.registry()).to_string()
        });
        ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text.await)
    };
    Router::new().route("/metrics", get(scrape))
}

/// The lines of each metric, which the format wants together, by its name without the prefix.
#[derive(Default)]
struct Families(BTreeMap<&'static str, String>);

impl Families {
    fn of(registry: &Registry) -> Families {
        let mut families = Families::default();
        registry.resources().iter().for_each(|resource| families.add_resource(resource));
        families
    }

    fn add(
        &mut self,
        family: &'static str,
        suffix: &str,
        labels: impl Display,
        value: impl Display,
    ) {
        let lines = self.0.entry(family).or_default();
        let _ = writeln!(lines, "seawall_{family}{suffix}{{{labels}}} {value}");
    }

    fn add_resource(&mut self, resource: &Resource) {
        let snapshot = resource.snapshot();
        let name = snapshot.name.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let labels = format!(r#"side="{}",resource="{name}""#, snapshot.side.name());
        self.add("health", "", &labels, snapshot.status.health as u8);
        for (stage, numbers) in snapshot.stages {
            let labels = format_args!(r#"{labels},stage="{stage}""#);
            for (gauge, level) in numbers.gauges {
                self.add(gauge, "", labels, level);
            }
            for (event, count) in numbers.counts {
                let labels = format_args!(r#"{labels},event="{}""#, event.name());
                self.add("events_total", "", labels, count);
            }
        }
        self.add_latency(&labels, &resource.latency());
    }

    fn add_latency(&mut self, labels: &str, latency: &LatencyCounts) {
        let within = |limit| -> u64 {
            latency.buckets().take_while(|&(edge, _)| edge <= limit).map(|(_, calls)| calls).sum()
        };
        let count = within(Duration::MAX);
        if count == 0 {
            return;
        }
        for limit in BUCKET_MILLIS.map(Duration::from_millis) {
            let labels = format_args!(r#"{labels},le="{}""#, limit.as_secs_f64());
            self.add(LATENCY, "_bucket", labels, within(limit));
        }
        self.add(LATENCY, "_bucket", format_args!(r#"{labels},le="+Inf""#), count);
        let sum = latency.buckets().map(|(edge, calls)| edge.as_secs_f64() * calls as f64);
        self.add(LATENCY, "_sum", labels, sum.sum::<f64>());
        self.add(LATENCY, "_count", labels, count);
    }
}

/// A metric's type and help.
fn describe(family: &str) -> (&'static str, &'static str) {
    match family {
        "events_total" => ("counter", "The decisions of a stage, and how calls ended."),
        LATENCY => ("histogram", "The time to a response's head."),
        "health" => ("gauge", "0 if healthy, 1 if degraded, 2 if down."),
        "in_flight" => ("gauge", "Calls in progress."),
        "queued" => ("gauge", "Calls that are waiting."),
        "limit" => ("gauge", "How many calls may be in progress."),
        "parked" => ("gauge", "Queued writes that are set aside for an operator."),
        "backlog" => ("gauge", "Writes that are queued."),
        "backlog_bytes" => ("gauge", "The size of the queued writes."),
        "pressure" => ("gauge", "0 if normal, 1 if elevated, 2 if high."),
        "demand" => ("gauge", "Calls asked for, as a multiple of those that there is room for."),
        "state" => ("gauge", "0 closed, 1 half open, 2 open, 3 forced open, 4 forced closed."),
        "timeout_seconds" => ("gauge", "An attempt's present limit, or 0 for none."),
        "hedge_delay_seconds" => ("gauge", "The present delay before a hedge, or 0 for none."),
        "share" => ("gauge", "The new version's share of calls, from 0 to 1."),
        "marks" => ("gauge", "Keys that are marked."),
        "instances" => ("gauge", "Instances, in use or not."),
        "ejected" => ("gauge", "Instances that are out of use."),
        _ => ("gauge", "A level of the stage."),
    }
}

impl Display for Families {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(family, lines)| {
            let (kind, help) = describe(family);
            write!(f, "# HELP seawall_{family} {help}\n# TYPE seawall_{family} {kind}\n{lines}")
        })
    }
}
