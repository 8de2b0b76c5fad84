//! The limits on one attempt: the wait for its response head, and a stalled body.

mod adaptive;
mod current;
mod future;
mod limit;
mod service;
mod stall;
mod state;

use std::time::Duration;

use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError, Tuned, settings};

pub use adaptive::AdaptiveSettings;
pub use future::ResponseFuture;
pub use limit::AttemptLimit;
pub use service::{TimeoutLayer, TimeoutService};
pub use stall::StallWatch;
use state::State;

settings! {
    /// The settings of a [`Timeout`].
    pub struct TimeoutSettings {
        /// How long to wait for the response head, from the end of the upload. The default is
        /// 10 s, plus time for a large body to leave the transport's buffers.
        attempt: AttemptLimit = AttemptLimit::Default,
        /// How long a body may make no progress. The default is 60 s, and spares open-ended
        /// streams. A value that is set applies to those too.
        stall: Tuned<Duration> = Tuned::Default => |_| Self::DEFAULT_STALL,
        /// Counts the calls that would be cut off, and cuts none.
        observe_only: bool = false,
    }
}

impl TimeoutSettings {
    /// The `attempt` limit unless one is set.
    pub const DEFAULT_ATTEMPT: Duration = Duration::from_secs(10);
    /// The `stall` limit unless one is set.
    pub const DEFAULT_STALL: Duration = Duration::from_secs(60);

    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        match &self.attempt {
            AttemptLimit::Adaptive(it) => it.validate().map_err(|error| error.within("attempt"))?,
            limit => SettingError::positive(limit.longest(), "attempt")?,
        }
        SettingError::positive(self.stall.set(), "stall")
    }
}

/// The limits on each attempt. The clock starts no later than when the attempt first has to wait.
#[derive(Clone, Debug)]
pub struct Timeout(Shared<State>);

impl Timeout {
    /// A timeout that reports as `resource`.
    pub fn new(
        resource: impl Into<Resource>,
        settings: TimeoutSettings,
    ) -> Result<Timeout, SettingError> {
        settings.validate()?;
        Ok(Timeout(Shared::new(State::new(&resource.into(), settings))))
    }

    /// The settings in force.
    pub fn settings(&self) -> TimeoutSettings {
        TimeoutSettings::clone(&self.0.settings.load())
    }

    /// Changes the settings of every clone and layer. An attempt that is waiting keeps its
    /// `attempt` limit. Latency that has been learnt is kept, even while the limit is fixed.
    pub fn update(&self, settings: TimeoutSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.update(settings))
    }

    /// The limit of an attempt that began now, unless there is none.
    pub fn limit(&self) -> Option<Duration> {
        self.0.limit.get()
    }

    /// The layer, for services that speak `protocol`.
    #[inline]
    pub fn layer<P>(&self, protocol: P) -> TimeoutLayer<P> {
        TimeoutLayer { timeout: self.clone(), protocol }
    }
}
