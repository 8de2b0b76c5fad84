//! Checks that have to look something up.

use std::fmt;

use seawall_core::shared::Shared;
use seawall_core::{Resource, SettingError};

use crate::check::Judge;
use crate::{AsyncCheckLayer, CheckSettings, Invalid};

/// Refuses the requests that an async function finds [`Invalid`]. The function copies what it
/// needs from the request into its future. To the layers outside, its time is time in a queue.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_check::{AsyncCheck, Invalid};
/// use tower::{Service, ServiceBuilder};
///
/// # async fn is_listed(item: u32) -> bool { item == 7 }
/// let check = AsyncCheck::new("orders", Default::default(), |&item: &u32| async move {
///     Invalid::unless(is_listed(item).await, "item", "is not in the catalog")
/// })?;
/// let mut orders = ServiceBuilder::new()
///     .layer(check.layer())
///     .service_fn(async |item: u32| Ok::<_, std::io::Error>(item));
///
/// assert_eq!(orders.call(7).await?, 7);
/// assert!(orders.call(8).await.is_err());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct AsyncCheck<F> {
    pub(crate) judge: Shared<Judge>,
    pub(crate) check: F,
}

impl<F> AsyncCheck<F> {
    /// A check that reports as `resource`.
    pub fn new<Req, Fut>(
        resource: impl Into<Resource>,
        settings: CheckSettings,
        check: F,
    ) -> Result<Self, SettingError>
    where
        F: Fn(&Req) -> Fut,
        Fut: Future<Output = Result<(), Invalid>>,
    {
        Ok(AsyncCheck { judge: Judge::new(resource.into(), &settings)?, check })
    }

    /// Changes the settings, for all clones and their services.
    pub fn update(&self, settings: CheckSettings) -> Result<(), SettingError> {
        self.judge.update(&settings)
    }

    /// The settings in force.
    pub fn settings(&self) -> CheckSettings {
        self.judge.settings()
    }

    /// The layer.
    pub fn layer(&self) -> AsyncCheckLayer<F>
    where
        F: Clone,
    {
        AsyncCheckLayer(self.clone())
    }
}

impl<F> fmt::Debug for AsyncCheck<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncCheck").field(&self.judge).finish()
    }
}
