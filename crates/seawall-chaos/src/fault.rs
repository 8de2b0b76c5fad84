//! Which calls one fault strikes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use seawall_core::PathPattern;
use seawall_core::key::{KeyBy, KeyText, Keys, stable_hash};
use seawall_core::time::nanos;

use crate::ChaosSettings;

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) settings: ChaosSettings,
    key: KeyBy,
    seed: u64,
    /// Hashes up to this are struck.
    threshold: u64,
    draws: AtomicU64,
}

impl Fault {
    pub(crate) fn new(resource: &str, index: usize, settings: ChaosSettings) -> Fault {
        // Faults that share a seed must not strike in step.
        let seed = stable_hash(format!("{index} {resource}").as_bytes(), settings.seed.into());
        let threshold = (settings.share.fraction() * u64::MAX as f64) as u64;
        let key = settings.key.clone().unwrap_or(KeyBy::Path);
        Fault { settings, key, seed, threshold, draws: AtomicU64::new(0) }
    }

    #[inline]
    pub(crate) fn matches<Req>(&self, request: &Req, keys: &impl Keys<Req>) -> bool {
        let ChaosSettings { paths, values, .. } = &self.settings;
        let mut template = None;
        if !paths.is_empty() {
            let covering = keys.path(request).and_then(|path| PathPattern::covering(paths, path));
            template = covering.map(PathPattern::as_str);
            if template.is_none() {
                return false;
            }
        }
        values.is_empty() || {
            let mut text = KeyText::default();
            keys.write_key(request, &self.key, template, &mut text)
                && values.iter().any(|value| value.expose().as_bytes() == text.as_bytes())
        }
    }

    /// The latency of the next matching call, if it is struck. That depends on the seed and on the
    /// call's number alone, whichever thread asks.
    #[inline]
    pub(crate) fn draw(&self) -> Option<Duration> {
        let hash = stable_hash(&self.draws.fetch_add(1, Relaxed).to_le_bytes(), self.seed);
        (hash <= self.threshold).then(|| {
            let spread = u128::from(stable_hash(&hash.to_le_bytes(), self.seed));
            let jitter = (spread * u128::from(nanos(self.settings.jitter))) >> 64;
            self.settings.latency.saturating_add(Duration::from_nanos(jitter as u64))
        })
    }
}
