//! Checks that answer at once.

use std::fmt;

use seawall_core::admit::{Admission, AdmitLayer, NoWait, Policy};
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::{Plain, Rejection, Resource, SettingError, shareable};

use crate::{CheckSettings, Invalid};

/// Turns what a check finds into a counted rejection.
#[derive(Debug)]
pub(crate) struct Judge(Meter);

shareable!(Judge);

impl Judge {
    pub(crate) fn new(
        resource: Resource,
        settings: &CheckSettings,
    ) -> Result<Shared<Judge>, SettingError> {
        settings.validate()?;
        Ok(Shared::new(Judge(Meter::new(&resource, "check").observe_only(settings.observe_only))))
    }

    pub(crate) fn update(&self, settings: &CheckSettings) -> Result<(), SettingError> {
        settings.validate().map(|()| self.0.set_observe_only(settings.observe_only))
    }

    pub(crate) fn settings(&self) -> CheckSettings {
        CheckSettings { observe_only: self.0.observes() }
    }

    #[inline(always)]
    pub(crate) fn judge(&self, found: Result<(), Invalid>) -> Result<(), Rejection> {
        found.or_else(|invalid| self.refuse(invalid))
    }

    #[cold]
    fn refuse(&self, Invalid { kind, problems }: Invalid) -> Result<(), Rejection> {
        self.0.enforce(self.0.rejection(kind).with_problems(problems)).map_or(Ok(()), Err)
    }
}

/// The layer of a [`Check`]. It fits any protocol, as it reads no response.
pub type CheckLayer<F> = AdmitLayer<Check<F>, Plain>;

/// Refuses the requests that a function finds [`Invalid`].
#[derive(Clone)]
pub struct Check<F> {
    judge: Shared<Judge>,
    check: F,
}

impl<F> Check<F> {
    /// A check that reports as `resource`.
    pub fn new<Req: ?Sized>(
        resource: impl Into<Resource>,
        settings: CheckSettings,
        check: F,
    ) -> Result<Self, SettingError>
    where
        F: Fn(&Req) -> Result<(), Invalid>,
    {
        Ok(Check { judge: Judge::new(resource.into(), &settings)?, check })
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
    pub fn layer(&self) -> CheckLayer<F>
    where
        F: Clone,
    {
        AdmitLayer::new(self.clone(), Plain::new())
    }

    /// Checks one value by hand, such as a body that a handler has parsed.
    #[inline(always)]
    pub fn verify<Req: ?Sized>(&self, request: &Req) -> Result<(), Rejection>
    where
        F: Fn(&Req) -> Result<(), Invalid>,
    {
        self.judge.judge((self.check)(request))
    }
}

impl<Req, F: Fn(&Req) -> Result<(), Invalid> + Clone> Policy<Req> for Check<F> {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<(), NoWait<()>> {
        self.verify(request).map_or_else(Admission::Reject, |()| Admission::Go(None))
    }
}

impl<F> fmt::Debug for Check<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Check").field(&self.judge).finish()
    }
}
