//! The limit on a whole call, which travels from caller to callee.

mod body;
mod future;
mod service;

use std::time::Duration;

use seawall_core::context::Expiry;
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::time::{LiveDuration, Tick};
use seawall_core::{Rejection, RejectionKind, Resource, SettingError, settings, shareable};

pub use body::DeadlineWatch;
pub use future::ResponseFuture;
pub use service::{DeadlineLayer, DeadlineService};

settings! {
    /// The settings of a [`Deadline`].
    pub struct DeadlineSettings {
        /// How long the whole call may take, body included. A caller's deadline can shorten it.
        total: Option<Duration> = None,
        /// How long to wait for a response head over all attempts, not counting uploads. It
        /// applies to calls without a `total` of their own, and does not travel.
        head: Option<Duration> = None,
        /// Counts the calls that would be cut off, and neither cuts them nor passes a deadline on.
        observe_only: bool = false,
    }
}

impl DeadlineSettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        SettingError::positive(self.total, "total")?;
        SettingError::positive(self.head, "head")
    }
}

/// Holds each call to the earliest of its own `total`, the deadline that the request announces,
/// and the one that it inherits.
///
/// ```
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::{BoxError, Plain, context};
/// use seawall_timeout::{Deadline, DeadlineSettings};
/// use std::time::Duration;
/// use tower::{Service, ServiceBuilder};
///
/// let settings = DeadlineSettings::default().total(Duration::from_secs(2));
/// let mut service = ServiceBuilder::new()
///     .layer(Deadline::new("api", settings)?.server_layer(Plain::new()))
///     .service_fn(|_: ()| async { Ok::<_, BoxError>(context::time_left()) });
///
/// assert_eq!(service.call(()).await?, Some(Duration::from_secs(2)));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Deadline(Shared<State>);

#[derive(Debug)]
struct State {
    /// Copies of the settings that every call reads.
    total: LiveDuration,
    head: LiveDuration,
    settings: Live<DeadlineSettings>,
    meter: Meter,
}

shareable!(State);
shareable!(DeadlineSettings);

impl Deadline {
    /// A deadline that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: DeadlineSettings,
    ) -> Result<Deadline, SettingError> {
        settings.validate()?;
        let (meter, (total, head)) = (Meter::new(&resource.into(), "deadline"), Default::default());
        let state = State { total, head, settings: Live::new(settings.clone()), meter };
        let deadline = Deadline(Shared::new(state));
        deadline.update(settings).map(|()| deadline)
    }

    /// The settings in force.
    pub fn settings(&self) -> DeadlineSettings {
        DeadlineSettings::clone(&self.0.settings.load())
    }

    /// Changes the settings of every clone and layer. A call that has begun keeps its `total`.
    pub fn update(&self, settings: DeadlineSettings) -> Result<(), SettingError> {
        settings.validate()?;
        self.0.settings.replace(|_| {
            self.0.total.set(settings.total);
            self.0.head.set(settings.head);
            self.0.meter.set_observe_only(settings.observe_only);
            settings
        });
        Ok(())
    }

    /// The layer for a client. When the next hop reports the expiry first, the caller gets the
    /// same [`Rejection`] as when this layer does.
    #[inline]
    pub fn layer<P>(&self, protocol: P) -> DeadlineLayer<P> {
        DeadlineLayer { deadline: self.clone(), protocol, serves: false }
    }

    /// The layer for a server. It gives up early enough for its answer to count.
    pub fn server_layer<P>(&self, protocol: P) -> DeadlineLayer<P> {
        DeadlineLayer { serves: true, ..self.layer(protocol) }
    }

    /// The rejection of work that `began` then, unless the stage only observes.
    #[cold]
    fn expire(&self, expiry: Expiry, began: Tick, sent: bool) -> Option<Rejection> {
        Some(blamed(self.enforce(sent)?, expiry, began))
    }

    fn enforce(&self, sent: bool) -> Option<Rejection> {
        self.0.meter.enforce(self.0.meter.rejection(RejectionKind::Deadline).with_sent(sent))
    }
}

/// Blames the dependency if it had the work from `began`, and that was soon enough.
fn blamed(rejection: Rejection, expiry: Expiry, began: Tick) -> Rejection {
    let blame = rejection.was_sent() && began < expiry.blames_before;
    rejection.with_blame(blame)
}
