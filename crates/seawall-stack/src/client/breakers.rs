use seawall_breaker::{Breaker, BreakerPermit, BreakerSettings, KeyedBreaker};
use seawall_core::admit::{Admission, NoWait, Policy};
use seawall_core::key::Keys;
use seawall_core::{Resource, SettingError};

/// The breaker stage, as the rules choose it.
#[derive(Clone, Debug)]
pub enum Breakers<K> {
    Off,
    Single(Breaker),
    Keyed(KeyedBreaker<K>),
}

impl Breakers<()> {
    pub(super) fn new(
        resource: &Resource,
        settings: Option<BreakerSettings>,
    ) -> Result<Self, SettingError> {
        Ok(match settings {
            None => Breakers::Off,
            Some(settings) if settings.key.is_none() => {
                Breakers::Single(Breaker::new(resource, settings)?)
            }
            Some(settings) => Breakers::Keyed(KeyedBreaker::new(resource, settings, ())?),
        })
    }

    pub(super) fn single(&self) -> Option<&Breaker> {
        match self {
            Breakers::Single(breaker) => Some(breaker),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn with_keys<K>(&self, keys: K) -> Breakers<K> {
        match self {
            Breakers::Off => Breakers::Off,
            Breakers::Single(breaker) => Breakers::Single(breaker.clone()),
            Breakers::Keyed(breakers) => Breakers::Keyed(breakers.with_keys(keys)),
        }
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for Breakers<K> {
    type Permit = BreakerPermit;
    type Wait = NoWait<BreakerPermit>;

    #[inline]
    fn admit(&self, request: &Req) -> Admission<BreakerPermit, Self::Wait> {
        match self {
            Breakers::Off => Admission::Go(None),
            Breakers::Single(breaker) => breaker.admit(request),
            Breakers::Keyed(breakers) => breakers.admit(request),
        }
    }
}
