//! Saving changes to the rules.

use std::sync::Arc;

use axum::Json;
use seawall_sources::{LiveRules, Revision, SaveError, blocking};
use seawall_stack::document::{self, Scalar};
use seawall_stack::{Rules, Seawall};
use serde_json::{Value, json};

use super::record;
use crate::error::{Answer, ApiError};
use crate::monitor::Monitor;

/// An action touches only its own fields, so it can be made again on top of another's edit.
const ATTEMPTS: u32 = 10;

/// Sets or removes `fields` of the `table`, and saves the result if it passes the `check`.
pub(super) async fn edit(
    wall: &Seawall,
    table: Vec<String>,
    fields: Vec<(&'static str, Option<Scalar>)>,
    overwrite: bool,
    check: impl Fn(Rules) -> Answer<()> + Send + Sync + 'static,
) -> Answer<Revision> {
    let (wanted, monitor) = (Arc::new((table, fields, check)), Monitor::of(wall));
    let _turn = monitor.edits.lock().await;
    for _ in 0..ATTEMPTS {
        let (wall, wanted) = (wall.clone(), wanted.clone());
        let edited = blocking(move || -> Answer<_> {
            let (live, (table, fields, check)) = (LiveRules::of(&wall), &*wanted);
            let current = live.current();
            let mut text = current.text.to_string();
            for (field, value) in fields {
                let path: Vec<_> = table.iter().map(String::as_str).chain([*field]).collect();
                text = document::set(&text, current.format, &path, value.clone())?;
            }
            check(Rules::parse(&text, current.format)?)?;
            Ok((live, text, current.version))
        });
        let (live, text, version) = edited.await?;
        match write(&live, text, &version, overwrite).await {
            Err(SaveError::Conflict) => {}
            result => return Ok(result?),
        }
    }
    Err(ApiError::conflict())
}

/// Saves `text`, and over a refused edit in the source only if the request has said to.
pub(super) async fn write(
    live: &LiveRules,
    text: String,
    version: &str,
    overwrite: bool,
) -> Result<Revision, SaveError> {
    if overwrite { live.overwrite(text, version).await } else { live.save(text, version).await }
}

/// Records an edit of the rules, and answers it.
pub(super) async fn saved(wall: Seawall, revision: Revision, message: String) -> Json<Value> {
    let lasting = LiveRules::of(&wall).status().lasts;
    record(wall, message.clone()).await;
    Json(json!({ "version": revision.version, "lasting": lasting, "message": message }))
}
