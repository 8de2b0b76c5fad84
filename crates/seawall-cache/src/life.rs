//! Until when a kept answer may be given. Spans are in nanoseconds.

use std::time::Duration;

use seawall_core::protocol::Terms;
use seawall_core::time::{Tick, nanos};

use crate::{CacheSettings, Scope};

/// What the settings allow. `None` is a ground on which no answer is given.
pub(crate) struct Spans {
    pub(crate) fresh: u64,
    revalidating: Option<u64>,
    strained: Option<u64>,
    failing: Option<u64>,
}

impl Spans {
    pub(crate) fn of(settings: &CacheSettings) -> Spans {
        let can_strain = settings.pressure.is_some() || settings.switch.is_some();
        Spans {
            fresh: nanos(settings.ttl),
            revalidating: settings.stale_while_revalidate.or(Duration::ZERO).map(nanos),
            strained: can_strain.then(|| nanos(settings.stale_if_strained)),
            failing: settings.stale_if_error.or(CacheSettings::DEFAULT_STALE_IF_ERROR).map(nanos),
        }
    }
}

/// A span that an answer may give itself, in one word, as each read copies it.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Said(u64);

impl Said {
    const NOTHING: Said = Said(u64::MAX);

    fn of(span: Option<Duration>) -> Said {
        span.map_or(Said::NOTHING, |span| Said(nanos(span).min(u64::MAX - 1)))
    }

    /// When it ends, or else the `setting` does.
    #[inline(always)]
    fn after(self, start: Tick, setting: u64) -> Tick {
        Tick(start.0.saturating_add(if self == Said::NOTHING { setting } else { self.0 }))
    }
}

/// What an answer says of itself. The settings fill in the rest at each read, so that a change of
/// them also holds for what is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Life {
    pub(crate) asked: Tick,
    pub(crate) born: Tick,
    ttl: Said,
    stale_while_revalidate: Said,
    stale_if_error: Said,
    may_go_stale: bool,
}

/// The end of each ground on which an answer may be given. Zero for one that never holds.
pub(crate) struct Ends {
    pub(crate) fresh: Tick,
    pub(crate) revalidating: Tick,
    pub(crate) strained: Tick,
    pub(crate) failing: Tick,
}

impl Life {
    /// The life of an answer to a call that `began` then, unless there is no use in keeping it.
    pub(crate) fn of(terms: &Terms, scope: Scope, spans: &Spans, began: Tick) -> Option<Life> {
        let (is_kept, ttl) = match scope {
            Scope::Process => (terms.is_kept, terms.ttl),
            Scope::Request => (terms.is_shared, Some(Duration::MAX)),
        };
        let life = Life {
            asked: began,
            born: began - terms.age,
            ttl: Said::of(ttl),
            stale_while_revalidate: Said::of(terms.stale_while_revalidate),
            stale_if_error: Said::of(terms.stale_if_error),
            may_go_stale: terms.may_go_stale,
        };
        let Ends { fresh, revalidating, strained, failing } = life.ends(spans);
        (is_kept && fresh.max(revalidating).max(strained).max(failing) > began).then_some(life)
    }

    /// Until when it is fresh, where the settings say `ttl`. Most reads ask no more.
    #[inline(always)]
    pub(crate) fn fresh_until(&self, ttl: u64) -> Tick {
        self.ttl.after(self.born, ttl)
    }

    #[inline]
    pub(crate) fn ends(&self, spans: &Spans) -> Ends {
        let fresh = self.fresh_until(spans.fresh);
        let stale = |setting: Option<u64>, said: Said| {
            setting.filter(|_| self.may_go_stale).map_or(Tick::ZERO, |it| said.after(fresh, it))
        };
        Ends {
            fresh,
            revalidating: stale(spans.revalidating, self.stale_while_revalidate),
            strained: stale(spans.strained, Said::NOTHING),
            failing: stale(spans.failing, self.stale_if_error),
        }
    }
}
