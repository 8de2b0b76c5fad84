//! What an operator can set: the rules' source, the switches and the jobs.

use std::time::SystemTime;

use seawall_core::names;
use seawall_core::switch::Mode;
use seawall_defer::JobState;
use seawall_sources::LiveRules;
use seawall_stack::Seawall;
use serde::Serialize;

use super::{Millis, fit_to_show};

#[derive(Default, Serialize)]
pub(super) struct RulesRow {
    version: String,
    source: &'static str,
    place: String,
    lasting: bool,
    connected: bool,
    error: Option<String>,
}

#[derive(PartialEq, Serialize)]
pub(super) struct SwitchRow {
    name: String,
    on: bool,
    mode: &'static str,
    until: Option<Millis>,
    reason: String,
}

#[derive(PartialEq, Serialize)]
pub(super) struct JobRow {
    name: String,
    state: &'static str,
    paused: bool,
    runs: u64,
    error: Option<String>,
}

pub(super) fn rules(live: &LiveRules) -> RulesRow {
    let status = live.status();
    RulesRow {
        version: live.current().version,
        source: status.kind,
        place: status.place,
        lasting: status.lasts,
        connected: status.connected,
        error: status.error.as_deref().map(fit_to_show),
    }
}

pub(super) fn switches(wall: &Seawall) -> Vec<SwitchRow> {
    let (rules, now) = (wall.rules(), SystemTime::now());
    let rows = wall.switches().list().into_iter().map(|switch| {
        let settings =
            names::find(&rules.switch, switch.name()).filter(|it| it.mode == switch.mode());
        SwitchRow {
            name: switch.name().into(),
            on: switch.is_on(),
            mode: match switch.mode() {
                Mode::On => "on",
                Mode::Off => "off",
                Mode::Auto => "auto",
            },
            until: settings.and_then(|it| it.until).filter(|&it| it > now).map(Millis::from),
            reason: switch.resource().status().reason.to_string(),
        }
    });
    rows.collect()
}

pub(super) fn jobs(wall: &Seawall) -> Vec<JobRow> {
    let rules = wall.rules();
    let rows = wall.jobs().into_iter().map(|job| JobRow {
        state: match job.state {
            JobState::Scheduled => "scheduled",
            JobState::Running => "running",
            JobState::Deferred => "deferred",
            JobState::Paused => "paused",
            JobState::SwitchedOff => "switched_off",
        },
        paused: job.state == JobState::Paused
            || names::find(&rules.job, &job.name).is_some_and(|it| it.paused),
        runs: job.runs,
        error: job.last_error.as_deref().map(fit_to_show),
        name: job.name,
    });
    rows.collect()
}
