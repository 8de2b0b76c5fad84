//! Decides which version serves a request.

mod service;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use seawall_core::key::{KeyBy, KeyText, Keys, stable_hash};
use seawall_core::live::Live;
use seawall_core::meter::{Event, Gauge, Meter};
use seawall_core::shared::Shared;
use seawall_core::{Percent, Registry, SettingError, Strain, shareable};

pub use service::{GrayFuture, GrayLayer, GrayService};
pub use settings::GraySettings;

/// Sends a share of the traffic to a new version. Clones are the same gray.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::{BoxError, Percent, Registry, key::KeyBy};
/// use seawall_switch::{Gray, GraySettings, Mode};
/// use tower::{Layer, Service, service_fn};
///
/// let version = |name| service_fn(move |_user: u32| async move { Ok::<_, BoxError>(name) });
/// let registry = Registry::new();
/// let settings = GraySettings::default().key(KeyBy::Custom("user".into()));
/// let gray = Gray::new(&registry, "search-v2", settings)?;
/// let mut search = gray.layer(|user: &u32| Some(*user), version("new")).layer(version("old"));
///
/// gray.set_share(Percent(100.0))?;
/// assert_eq!(search.call(7).await?, "new");
/// registry.switch("search-v2").set(Mode::Off, None);
/// assert_eq!(search.call(7).await?, "old");
/// # Ok(()) }
/// ```
///
/// A key's place depends only on its value and the gray's name. So every process agrees on it,
/// raising the share keeps in those who were in, and two grays do not pick on the same users.
///
/// While its switch is off or one of its needs is down, every request goes to the old version,
/// whatever its header says. The share returns when the breaker is due for its trial calls.
#[derive(Clone, Debug)]
pub struct Gray(Shared<State>);

#[derive(Debug)]
struct State {
    /// The bits of a percentage.
    share: Arc<AtomicU64>,
    seed: u64,
    routing: Live<Routing>,
    registry: Registry,
    meter: Meter,
}

shareable!(State);

#[derive(Debug)]
struct Routing {
    /// Its share is not the one that counts, as that can be set by itself.
    settings: GraySettings,
    header: Option<KeyBy>,
    strain: Strain,
}

shareable!(Routing);

impl Routing {
    fn new(registry: &Registry, name: &str, settings: GraySettings) -> Routing {
        let needs = if settings.needs.is_empty() { &[name.into()] } else { &settings.needs[..] };
        let strain = Strain::new(registry, None, needs, settings.switch.as_deref().or(Some(name)));
        Routing { header: settings.header_key(), strain, settings }
    }
}

impl Gray {
    /// A gray that counts its decisions on the resource called `name`.
    pub fn new(
        registry: &Registry,
        name: &str,
        settings: GraySettings,
    ) -> Result<Gray, SettingError> {
        settings.validate()?;
        let share = Arc::new(AtomicU64::new(settings.share.0.to_bits()));
        let shown = share.clone();
        let gauge: Gauge = Box::new(move || read(&shown).fraction());
        Ok(Gray(Shared::new(State {
            share,
            seed: stable_hash(name.as_bytes(), 0),
            routing: Live::new(Routing::new(registry, name, settings)),
            registry: registry.clone(),
            meter: Meter::with_gauges(&registry.resource(name), "gray", vec![("share", gauge)]),
        })))
    }

    /// Replaces the settings, for all clones and layers, and with them a share that was
    /// [set](Self::set_share). If they are invalid, nothing changes. Each key keeps its place.
    pub fn update(&self, settings: GraySettings) -> Result<(), SettingError> {
        settings.validate()?;
        let State { share, routing, registry, meter, .. } = &*self.0;
        if self.settings() != settings {
            routing.replace(|_| {
                share.store(settings.share.0.to_bits(), Relaxed);
                Routing::new(registry, meter.resource().name(), settings)
            });
        }
        Ok(())
    }

    /// The settings in force.
    pub fn settings(&self) -> GraySettings {
        self.0.routing.load().settings.clone().share(self.share())
    }

    /// The share that is meant for the new version.
    pub fn share(&self) -> Percent {
        read(&self.0.share)
    }

    /// Changes the share, from the next request on.
    pub fn set_share(&self, share: Percent) -> Result<(), SettingError> {
        settings::validate_share(share)?;
        self.0.share.store(share.0.to_bits(), Relaxed);
        Ok(())
    }

    /// The layer, which goes around the old version. `keys` finds both the `key` and the `header`
    /// of the settings. A closure cannot tell those apart, so it suits a gray that has only one.
    pub fn layer<K, New>(&self, keys: K, new: New) -> GrayLayer<K, New> {
        GrayLayer { gray: self.clone(), keys, new }
    }

    /// Whether `request` goes to the new version, which this counts.
    #[inline]
    fn diverts<Req>(&self, keys: &impl Keys<Req>, request: &Req) -> bool {
        let routing = self.0.routing.load();
        let diverts = !routing.strain.holds() && self.picks(&routing, keys, request);
        self.0.meter.count(if diverts { Event::Diverted } else { Event::Admitted });
        diverts
    }

    fn picks<Req>(&self, routing: &Routing, keys: &impl Keys<Req>, request: &Req) -> bool {
        let value = |by: &KeyBy| {
            let mut text = KeyText::default();
            (keys.write_key(request, by, None, &mut text) && !text.is_ambiguous).then_some(text)
        };
        match routing.header.as_ref().and_then(value).as_ref().map(KeyText::as_bytes) {
            Some(word) if word.eq_ignore_ascii_case(b"always") => return true,
            Some(word) if word.eq_ignore_ascii_case(b"never") => return false,
            _ => {}
        }
        let draw = match &routing.settings.key {
            Some(by) => value(by).map(|key| stable_hash(key.as_bytes(), self.0.seed)),
            None => Some(fastrand::u64(..)),
        };
        // A float holds 53 bits exactly, so 0% is nobody and 100% is everybody.
        let place = |draw: u64| (draw >> 11) as f64 / (1u64 << 53) as f64;
        draw.is_some_and(|draw| place(draw) < self.share().fraction())
    }
}

#[inline]
fn read(share: &AtomicU64) -> Percent {
    Percent(f64::from_bits(share.load(Relaxed)))
}
