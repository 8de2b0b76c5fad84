use seawall_breaker::{Breaker, BreakerPermit, BreakerSettings, KeyedBreaker};
use seawall_core::SettingError;
use seawall_core::admit::{Admission, NoWait, Policy};
use seawall_core::key::Keys;

use crate::stage::{Slot, Step};

/// The breaker stage, as the rules choose it.
#[derive(Clone, Debug)]
pub enum Breakers<K> {
    Off,
    Single(Breaker),
    Keyed(KeyedBreaker<K>),
}

/// A breaker, and one for each key. At most one of them is on.
#[derive(Clone, Debug, Default)]
pub(crate) struct BreakerSlots {
    single: Slot<Breaker>,
    keyed: Slot<KeyedBreaker<()>>,
}

impl BreakerSlots {
    pub(crate) fn next(
        &self,
        step: Step<'_>,
        settings: Option<BreakerSettings>,
    ) -> Result<BreakerSlots, SettingError> {
        let is_keyed = settings.as_ref().is_some_and(|it| it.key.is_some());
        let (single, keyed) = if is_keyed { (None, settings) } else { (settings, None) };
        Ok(BreakerSlots {
            single: self.single.next(step, single)?,
            keyed: self.keyed.next(step, keyed)?,
        })
    }

    pub(crate) fn single(&self) -> Option<&Breaker> {
        self.single.get()
    }

    #[cfg(feature = "reqwest")]
    #[inline]
    pub(crate) fn are_keyed(&self) -> bool {
        self.keyed.get().is_some()
    }

    #[inline]
    pub(crate) fn with_keys<K>(&self, keys: K) -> Breakers<K> {
        match (self.single.get(), self.keyed.get()) {
            (Some(breaker), _) => Breakers::Single(breaker.clone()),
            (None, Some(breakers)) => Breakers::Keyed(breakers.with_keys(keys)),
            (None, None) => Breakers::Off,
        }
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for Breakers<K> {
    type Permit = BreakerPermit;
    type Wait = NoWait<BreakerPermit>;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<BreakerPermit, Self::Wait> {
        match self {
            Breakers::Off => Admission::Go(None),
            Breakers::Single(breaker) => breaker.admit(request),
            Breakers::Keyed(breakers) => breakers.admit(request),
        }
    }
}
