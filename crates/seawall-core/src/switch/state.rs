//! Works out where a switch stands from what it has been told, and from the time.

use super::{Mode, SwitchSettings};
use crate::Strain;
use crate::time::Tick;

/// Everything that a switch has been told. Each order comes with the time at which it lapses.
#[derive(Clone, Debug, Default)]
pub(super) struct Orders {
    pub(super) settings: SwitchSettings,
    /// When `settings.mode` lapses.
    pub(super) settings_until: Tick,
    pub(super) strain: Strain,
    pub(super) manual: Option<(Mode, Tick)>,
    /// Until when its whole level is off.
    pub(super) level_until: Tick,
}

pub(super) enum Position {
    On,
    Off {
        until: Tick,
        reason: &'static str,
    },
    /// The triggers decide.
    Automatic,
}

impl Orders {
    /// The mode at `now`, and when it lapses.
    pub(super) fn mode(&self, now: Tick) -> (Mode, Tick) {
        let orders = self.manual.into_iter().chain([(self.settings.mode, self.settings_until)]);
        { orders }.find(|&(_, until)| now < until).unwrap_or((Mode::Auto, Tick::NEVER))
    }

    fn has_orders(&self) -> bool {
        self.manual.is_some() || self.settings.mode != Mode::Auto || self.level_until != Tick::ZERO
    }

    pub(super) fn position(&self) -> Position {
        if self.has_orders() { self.position_at(Tick::now()) } else { Position::Automatic }
    }

    fn position_at(&self, now: Tick) -> Position {
        match self.mode(now) {
            (Mode::On, _) => Position::On,
            (Mode::Off, until) => Position::Off { until, reason: "switched off" },
            (Mode::Auto, _) if now < self.level_until => {
                Position::Off { until: self.level_until, reason: "switched off with its level" }
            }
            (Mode::Auto, _) => Position::Automatic,
        }
    }

    /// Why it will be off at `then`, if an order says so.
    pub(super) fn off_reason_at(&self, then: Tick) -> Option<&'static str> {
        match self.position_at(then) {
            Position::Off { reason, .. } => Some(reason),
            _ => None,
        }
    }

    pub(super) fn is_surely_on(&self) -> bool {
        let has_triggers = self.settings.pressure.is_some() || !self.settings.needs.is_empty();
        !(self.has_orders() || has_triggers) || self.mode(Tick::now()) == (Mode::On, Tick::NEVER)
    }
}
