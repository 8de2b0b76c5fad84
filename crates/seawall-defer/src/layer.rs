use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use seawall_core::admit::{Admission, AdmitLayer, Policy, Wait};
use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::{Plain, Registry, Rejection, RejectionKind, SettingError};

use crate::DeferSettings;
use crate::valve::{Valve, Valves};

/// The layer of a [`Defer`]. It fits any protocol, as it reads no response.
pub type DeferLayer = AdmitLayer<Defer, Plain>;

/// Holds calls back for later. Clones, and all layers made from them, share one queue.
///
/// ```
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::{Registry, Status};
/// use seawall_defer::{Defer, DeferSettings};
/// use std::time::Duration;
/// use tower::{Service, ServiceBuilder};
///
/// let registry = Registry::new();
/// let defer = Defer::new(&registry, "thumbnails", DeferSettings::default().need("storage"))?;
/// let mut thumbnails = ServiceBuilder::new()
///     .layer(defer.layer())
///     .service_fn(async |image: u32| Ok::<_, std::io::Error>(image));
///
/// let (outage, began) = (Duration::from_secs(60), tokio::time::Instant::now());
/// registry.resource("storage").set_override(Status::down("maintenance"), Some(outage));
/// assert_eq!(thumbnails.call(7).await?, 7);
/// assert!(began.elapsed() >= outage);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Defer(Arc<Valve>);

impl Defer {
    /// A deferral that follows `registry`, and reports there as `name`.
    pub fn new(
        registry: &Registry,
        name: &str,
        settings: DeferSettings,
    ) -> Result<Defer, SettingError> {
        settings.validate()?;
        Ok(Defer(Valves::new(registry, &registry.resource(name)).valve(settings)))
    }

    /// Changes the settings, for all clones and their services. Calls that wait keep their places
    /// and their `longest`, and wait for the new `needs`.
    pub fn update(&self, settings: DeferSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.update(settings))
    }

    /// The settings in force.
    pub fn settings(&self) -> DeferSettings {
        self.0.tuning.load().settings.clone()
    }

    /// The layer.
    pub fn layer(&self) -> DeferLayer {
        AdmitLayer::new(self.clone(), Plain::new())
    }
}

impl<Req> Policy<Req> for Defer {
    type Permit = ();
    type Wait = DeferWait;

    #[inline]
    fn admit(&self, _: &Req) -> Admission<(), DeferWait> {
        let valve = &self.0;
        if valve.is_open() {
            valve.meter.count(Event::Admitted);
            return Admission::Go(None);
        }
        let DeferSettings { queue, longest, .. } = valve.tuning.load().settings;
        match valve.join(queue) {
            Some(place) => Admission::Wait(DeferWait(Box::pin(place.wait(Tick::now() + longest)))),
            None => Admission::refuse(&valve.meter, valve.meter.rejection(RejectionKind::Deferred)),
        }
    }
}

/// A deferred call. Its place is given up on drop.
pub struct DeferWait(Pin<Box<dyn Future<Output = ()> + Send>>);

impl<Req> Wait<Req> for DeferWait {
    type Permit = ();

    fn poll_wait(&mut self, _: &Req, cx: &mut Context<'_>) -> Poll<Result<Option<()>, Rejection>> {
        let poll = self.0.as_mut().poll(cx);
        if poll.is_pending() {
            seawall_core::turn::note_deferred();
        }
        poll.map(|()| Ok(None))
    }
}

impl fmt::Debug for DeferWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DeferWait")
    }
}
