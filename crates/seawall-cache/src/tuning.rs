//! A cache's settings, as its calls read them.

use seawall_core::{Registry, Strain, shareable};

use crate::life::Spans;
use crate::store::Bounds;
use crate::{CacheSettings, CoalesceSettings, Scope};

pub(crate) struct Tuning {
    pub(crate) settings: CacheSettings,
    /// Where answers are kept. `None` if it only coalesces.
    pub(crate) scope: Option<Scope>,
    pub(crate) spans: Spans,
    pub(crate) strain: Strain,
}

shareable!(Tuning);

impl Tuning {
    pub(crate) fn caching(registry: Option<&Registry>, settings: CacheSettings) -> Tuning {
        let (pressure, switch) = (settings.pressure, settings.switch.as_deref());
        let strain =
            registry.map(|it| Strain::new(it, pressure, [""; 0], switch)).unwrap_or_default();
        Tuning { scope: Some(settings.scope), spans: Spans::of(&settings), settings, strain }
    }

    pub(crate) fn coalescing(settings: CoalesceSettings) -> Tuning {
        let CoalesceSettings { wait, max_body, ignore_headers } = settings;
        let settings = CacheSettings { wait, max_body, ignore_headers, ..Default::default() };
        Tuning { spans: Spans::of(&settings), settings, scope: None, strain: Strain::default() }
    }

    /// The bounds of the store that the whole process shares, if there is to be one.
    pub(crate) fn bounds(&self) -> Option<Bounds> {
        (self.scope == Some(Scope::Process)).then(|| Bounds::of(&self.settings, Scope::Process))
    }
}
