//! Which requests marks refuse or divert.

use seawall_core::admit::{Admission, NoWait, Policy};
use seawall_core::key::{KeyText, Keys};
use seawall_core::meter::Event;
use seawall_core::{Priority, context};

use crate::state::key_by;
use crate::{MarkPermit, Marks};

impl<K> Marks<K> {
    #[inline(always)]
    fn key_of<Req>(&self, request: &Req) -> Option<KeyText>
    where
        K: Keys<Req>,
    {
        let mut text = KeyText::default();
        self.keys
            .write_key(request, key_by(&self.state.settings.load()), None, &mut text)
            .then_some(text)
    }

    /// Whether the request is to be diverted, which this counts.
    #[inline]
    pub(crate) fn diverts<Req>(&self, request: &Req) -> bool
    where
        K: Keys<Req>,
    {
        let state = &*self.state;
        let diverts = !state.presence.is_empty()
            && !state.meter.observes()
            && self.key_of(request).is_some_and(|key| state.is_marked(key.as_bytes()));
        if diverts {
            state.meter.count(Event::Diverted);
        }
        diverts
    }
}

impl<Req, K: Keys<Req>> Policy<Req> for Marks<K> {
    type Permit = MarkPermit;
    type Wait = NoWait<MarkPermit>;

    #[inline(always)]
    fn admit(&self, request: &Req) -> Admission<MarkPermit, Self::Wait> {
        // A probe fails for as long as the service does, and must recover with it.
        if context::priority() == Priority::Probe {
            return Admission::Go(None);
        }
        match MarkPermit::take(&self.state, self.key_of(request)) {
            Ok(permit) => Admission::Go(Some(permit)),
            Err(rejection) => Admission::Reject(rejection),
        }
    }
}
