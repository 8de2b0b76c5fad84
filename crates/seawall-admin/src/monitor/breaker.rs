//! A resource's breaker: where the rules set it, and how it stands.

use seawall_breaker::{BreakerSettings, BreakerState, Force};
use seawall_core::{ResourceSnapshot, Side};
use seawall_stack::Seawall;

use super::Layout;

/// A breaker that the rules give to a client or a route.
pub(crate) struct BreakerPlace {
    /// Its table, such as `client`, `stock`, `breaker`.
    pub(crate) path: Vec<String>,
    pub(crate) force: Option<Force>,
    pub(crate) observe_only: bool,
}

impl BreakerPlace {
    pub(crate) fn of(layout: &Layout, snapshot: &ResourceSnapshot) -> Option<BreakerPlace> {
        // Caches, queues and the like are resources too, but no stack's rules reach them.
        snapshot.stages.get("traffic")?;
        let name = &*snapshot.name;
        let place = |path: &[&str], breaker: &BreakerSettings| BreakerPlace {
            path: path.iter().chain(&["breaker"]).map(ToString::to_string).collect(),
            force: breaker.force,
            observe_only: breaker.observe_only,
        };
        match snapshot.side {
            Side::Client => {
                Some(place(&["client", name], layout.rules.client_rules(name).breaker.as_ref()?))
            }
            Side::Server => {
                let (server, written, own) = layout.route(name)?;
                Some(place(&["server", server, "route", written], own.breaker.as_ref()?))
            }
        }
    }
}

pub(super) fn state(
    wall: &Seawall,
    place: Option<&BreakerPlace>,
    snapshot: &ResourceSnapshot,
) -> Option<&'static str> {
    let is_stack = snapshot.stages.contains_key("traffic");
    if place.is_none() && (is_stack || !snapshot.stages.contains_key("breaker")) {
        return None;
    }
    let is_client = is_stack && snapshot.side == Side::Client;
    let asked = is_client.then(|| wall.client(&snapshot.name).breaker().map(|it| it.state()));
    let state = asked.flatten().unwrap_or_else(|| match place.and_then(|it| it.force) {
        Some(Force::Open) => BreakerState::ForcedOpen,
        Some(Force::Closed) => BreakerState::ForcedClosed,
        None => reported(snapshot),
    });
    Some(match state {
        BreakerState::Closed => "closed",
        BreakerState::Open => "open",
        BreakerState::HalfOpen => "half_open",
        BreakerState::ForcedOpen => "forced_open",
        BreakerState::ForcedClosed => "forced_closed",
    })
}

/// For a breaker that has no handle here: a route's, a keyed one, or one that is used alone.
fn reported(snapshot: &ResourceSnapshot) -> BreakerState {
    use BreakerState::*;
    let level = snapshot.gauge("breaker", "state");
    let mut states = [HalfOpen, Open, ForcedOpen, ForcedClosed].into_iter();
    states.find(|state| level == Some(state.level().into())).unwrap_or(Closed)
}
