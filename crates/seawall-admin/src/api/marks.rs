//! Listing and clearing marks. A key can be a client's secret, so a mark goes by an id.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use seawall_mark::{Mark, Marks};
use seawall_sources::blocking;
use seawall_stack::Seawall;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::{Asked, Body, SideName, Which};
use super::{LONGEST_LIST, done};
use crate::error::{Answer, ApiError};
use crate::monitor::Millis;

/// With a secret in the hash, nobody can find a short key by trying them all.
fn id_of(mark: &Mark) -> String {
    static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{:016x}", SECRET.hash_one(mark.id))
}

fn describe(mark: &Mark) -> Value {
    let until = SystemTime::now().checked_add(mark.left).map(Millis::from);
    json!({ "id": id_of(mark), "reason": mark.reason, "until": until })
}

/// A client's own marks and those of `[mark.NAME]` can be the same resource's.
fn marks_of(wall: &Seawall, side: SideName, name: &str) -> Answer<Vec<Marks>> {
    let side = side.find(wall, name)?.side();
    let all = wall.all_marks().into_iter();
    let own: Vec<_> = all.filter(|(it, _)| it.side() == side && it.name() == name).collect();
    if own.is_empty() {
        return Err(ApiError::not_found("set of marks for", name));
    }
    Ok(own.into_iter().map(|(_, marks)| marks).collect())
}

pub(super) async fn list(State(wall): State<Seawall>, Asked(which): Asked<Which>) -> Answer {
    blocking(move || {
        let sets = marks_of(&wall, which.side, &which.name)?;
        let marks: Vec<_> = sets.iter().flat_map(Marks::list).collect();
        let listed: Vec<_> = marks.iter().take(LONGEST_LIST).map(describe).collect();
        Ok(Json(json!({ "total": marks.len(), "marks": listed })))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Clearing {
    #[serde(default)]
    side: SideName,
    name: String,
    id: Option<String>,
    key: Option<String>,
}

impl Clearing {
    /// Says how many it has cleared.
    fn apply(&self, marks: &Marks) -> usize {
        match (&self.key, &self.id) {
            (Some(key), _) => marks.clear(key).into(),
            (None, Some(id)) => {
                let mark = marks.list().into_iter().find(|mark| id_of(mark) == *id);
                mark.is_some_and(|mark| marks.clear_by_id(mark.id)).into()
            }
            (None, None) => {
                let count = marks.list().len();
                marks.clear_all();
                count
            }
        }
    }
}

pub(super) async fn clear(State(wall): State<Seawall>, Body(clearing): Body<Clearing>) -> Answer {
    let (sets, name) = (marks_of(&wall, clearing.side, &clearing.name)?, clearing.name.clone());
    let count = blocking(move || sets.iter().map(|marks| clearing.apply(marks)).sum()).await;
    Ok(done(wall, "Cleared", count, "mark", &name).await)
}
