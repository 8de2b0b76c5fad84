//! The actions that are edits of the rules, so that they last and every instance follows.

use std::time::{Duration, SystemTime};

use axum::extract::State;
use seawall_breaker::BreakerState;
use seawall_core::{Resource, Side, names};
use seawall_stack::document::Scalar;
use seawall_stack::{Rules, Seawall};
use serde::Deserialize;

use super::edit::{edit, saved};
use super::input::{Body, SideName};
use crate::error::{Answer, ApiError};
use crate::monitor::{BreakerPlace, Layout};

const LONGEST_SPAN: Duration = Duration::from_hours(366 * 24);

/// In the rules, such a name would stand for every name that starts like it.
fn exact(name: &str) -> Answer<&str> {
    let problem = "A name that ends in * can only be set by editing the rules";
    if names::is_pattern(name) { Err(ApiError::bad_request(problem)) } else { Ok(name) }
}

fn one_of<'a>(field: &str, word: &'a str, words: [&str; 3]) -> Answer<&'a str> {
    let problem = || ApiError::bad_request(format!("`{field}` must be one of {words:?}"));
    words.contains(&word).then_some(word).ok_or_else(problem)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SwitchOrder {
    name: String,
    mode: String,
    #[serde(rename = "for")]
    span: Option<String>,
    #[serde(default)]
    overwrite: bool,
}

/// The moment when `span` will have passed, as the rules spell it.
fn end_of(span: &str) -> Answer<Scalar> {
    let span = humantime::parse_duration(span).ok();
    let span = span.filter(|it| (Duration::from_secs(1)..=LONGEST_SPAN).contains(it));
    let problem = r#"`for` must be a time from a second to a year, such as "15m""#;
    let end = SystemTime::now() + span.ok_or_else(|| ApiError::bad_request(problem))?;
    Ok(Scalar::Text(humantime::format_rfc3339_millis(end).to_string()))
}

pub(super) async fn switch(State(wall): State<Seawall>, Body(order): Body<SwitchOrder>) -> Answer {
    let (name, mode) = (exact(&order.name)?, one_of("mode", &order.mode, ["on", "off", "auto"])?);
    let switch = wall.switches().list().into_iter().find(|it| it.name() == name);
    let switch = switch.ok_or_else(|| ApiError::not_found("switch", name))?;
    if mode == "auto" && order.span.is_some() {
        return Err(ApiError::bad_request(r#"`for` needs a `mode` of "on" or "off""#));
    }
    let until = order.span.as_deref().map(end_of).transpose()?;
    // Each step must leave good rules, and an automatic switch has no `until`.
    let fields = vec![("until", None), ("mode", Some(mode.into())), ("until", until)];
    let table = vec!["switch".into(), name.into()];
    let revision = edit(&wall, table, fields, order.overwrite, |_| Ok(())).await?;
    // What the program has set outranks the rules, and would leave this without effect.
    switch.clear();
    let span = order.span.map(|span| format!(" for {span}")).unwrap_or_default();
    Ok(saved(wall, revision, format!("Switch {name} set to {mode}{span}")).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BreakerOrder {
    #[serde(default)]
    side: SideName,
    name: String,
    force: String,
    #[serde(default)]
    overwrite: bool,
}

/// Refuses a `force` that would not do what it says to the breaker as it is `edited`.
fn takes_effect(force: &str, edited: Option<BreakerPlace>) -> Answer<()> {
    let problem = match (force, edited) {
        ("auto", Some(it)) if it.force.is_some() => {
            "A name that ends in * would force it, so edit the rules"
        }
        ("open", Some(it)) if it.observe_only => {
            "The breaker is `observe_only` and would reject nothing, so edit the rules"
        }
        _ => return Ok(()),
    };
    Err(ApiError::bad_request(problem))
}

/// Undoes what the program has forced, which outlasts the rules' own `force`.
fn release(wall: &Seawall, resource: &Resource) {
    if resource.side() == Side::Client
        && let Some(breaker) = wall.client(resource.name()).breaker()
        && matches!(breaker.state(), BreakerState::ForcedOpen | BreakerState::ForcedClosed)
    {
        breaker.reset();
    }
}

pub(super) async fn breaker(
    State(wall): State<Seawall>,
    Body(order): Body<BreakerOrder>,
) -> Answer {
    let (name, force) = (&order.name, one_of("force", &order.force, ["open", "closed", "auto"])?);
    let resource = order.side.find(&wall, name)?;
    let snapshot = resource.snapshot();
    let place = BreakerPlace::of(&Layout::of(wall.rules()), &snapshot);
    let place = place.ok_or_else(|| ApiError::not_found("breaker in the rules of", name))?;
    exact(&place.path[1])?;
    let value = (force != "auto").then(|| force.into());
    let wanted = order.force.clone();
    let check = move |rules: Rules| {
        takes_effect(&wanted, BreakerPlace::of(&Layout::of(rules.into()), &snapshot))
    };
    let revision = edit(&wall, place.path, vec![("force", value)], order.overwrite, check).await?;
    if force == "auto" {
        release(&wall, &resource);
    }
    let state = if force == "auto" { "made automatic".into() } else { format!("forced {force}") };
    Ok(saved(wall, revision, format!("Breaker of {name} {state}")).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobOrder {
    name: String,
    paused: bool,
    #[serde(default)]
    overwrite: bool,
}

pub(super) async fn job(State(wall): State<Seawall>, Body(order): Body<JobOrder>) -> Answer {
    let (name, paused) = (exact(&order.name)?, order.paused);
    if !wall.jobs().iter().any(|job| job.name == name) {
        return Err(ApiError::not_found("job", name));
    }
    let fields = vec![("paused", Some(paused.into()))];
    let table = vec!["job".into(), name.into()];
    let revision = edit(&wall, table, fields, order.overwrite, |_| Ok(())).await?;
    if !paused {
        // The program may have paused it too.
        wall.scheduler().resume(name);
    }
    let state = if paused { "paused" } else { "resumed" };
    Ok(saved(wall, revision, format!("Job {name} {state}")).await)
}
