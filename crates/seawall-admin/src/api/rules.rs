//! Reading and editing the rules. Only concealed text ever leaves the process.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use seawall_sources::{LiveRules, Revision, blocking};
use seawall_stack::document::{conceal, reveal};
use seawall_stack::{Format, Seawall};
use serde::Deserialize;
use serde_json::json;
use similar::{TextDiff, TextMerge};

use super::edit::{saved, write};
use super::input::{Asked, Body};
use crate::error::{Answer, ApiError};
use crate::monitor::Millis;

/// After this long, a diff settles for being larger than it need be.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// As a browser's text area has it.
fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn shown(text: &str, format: Format) -> Answer<String> {
    Ok(with_plain_line_ends(&conceal(text, format)?))
}

fn diff(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}

pub(super) async fn show(State(wall): State<Seawall>) -> Answer {
    blocking(move || {
        let live = LiveRules::of(&wall);
        let Revision { text, format, version, .. } = live.current();
        let history = live.history().into_iter().rev().filter(|it| it.format == format);
        let history = history.map(|it| json!({ "version": it.version, "at": Millis::from(it.at) }));
        let (text, history) = (shown(&text, format)?, history.collect::<Vec<_>>());
        Ok(Json(json!({ "text": text, "format": format.name(), "version": version, "history": history })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Proposal {
    version: String,
    text: Option<String>,
    restore: Option<String>,
    #[serde(default)]
    overwrite: bool,
}

impl Proposal {
    /// The rules in force, and the text that is to take their place, with its secrets.
    fn resolve(&self, live: &LiveRules) -> Answer<(Revision, String)> {
        let current = live.current();
        if current.version != self.version {
            return Err(ApiError::conflict());
        }
        let text = match (&self.text, &self.restore) {
            (Some(edited), None) => {
                let text = reveal(&with_plain_line_ends(edited), &current.text, current.format)?;
                if current.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
            }
            (None, Some(version)) => {
                let earlier = live.history().into_iter().find(|it| it.version == *version);
                earlier.ok_or_else(|| ApiError::not_found("version", version))?.text.to_string()
            }
            _ => return Err(ApiError::bad_request("Give either `text` or `restore`")),
        };
        Ok((current, text))
    }
}

pub(super) async fn check(State(wall): State<Seawall>, Body(proposal): Body<Proposal>) -> Answer {
    blocking(move || {
        let live = LiveRules::of(&wall);
        let (Revision { text: old, format, .. }, new) = proposal.resolve(&live)?;
        live.accepts(&new)?;
        Ok(Json(json!({ "diff": diff(&shown(&old, format)?, &shown(&new, format)?) })))
    })
    .await
}

pub(super) async fn save(State(wall): State<Seawall>, Body(proposal): Body<Proposal>) -> Answer {
    let (live, restored) = (LiveRules::of(&wall), proposal.restore.is_some());
    let (resolver, overwrite) = (live.clone(), proposal.overwrite);
    let (current, text) = blocking(move || proposal.resolve(&resolver)).await?;
    let revision = write(&live, text, &current.version, overwrite).await?;
    let verb = if restored { "restored" } else { "saved" };
    let message = format!("Rules {:.8} {verb}", revision.version);
    Ok(saved(wall, revision, message).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draft {
    base: String,
    text: String,
}

/// Carries a draft over from the text that it was made from to the rules in force.
pub(super) async fn merge(State(wall): State<Seawall>, Body(draft): Body<Draft>) -> Answer {
    blocking(move || {
        let current = LiveRules::of(&wall).current();
        let present = shown(&current.text, current.format)?;
        let mut merged = TextMerge::from_lines(&draft.base, &draft.text, &present);
        merged.labels("before", "your draft", "in force");
        Ok(Json(json!({
            "version": current.version,
            "present": present,
            "text": merged.to_string(),
            "conflicts": merged.conflict_count(),
        })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Version {
    version: String,
    at: Option<Millis>,
}

/// How a version differs from the one before it.
pub(super) async fn change(State(wall): State<Seawall>, Asked(wanted): Asked<Version>) -> Answer {
    blocking(move || {
        let history = LiveRules::of(&wall).history();
        // A version comes again when it is restored.
        let index = history.iter().rposition(|it| {
            it.version == wanted.version && wanted.at.is_none_or(|at| at == it.at.into())
        });
        let index = index.ok_or_else(|| ApiError::not_found("version", &wanted.version))?;
        let text = |index: usize| shown(&history[index].text, history[index].format);
        let before = index.checked_sub(1).map(text).transpose()?.unwrap_or_default();
        Ok(Json(json!({ "diff": diff(&before, &text(index)?) })))
    })
    .await
}
