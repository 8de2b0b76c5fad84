//! Judges one connection by its calls.

use std::sync::{Arc, Weak};

use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::{Outcome, shareable};

use crate::Reset;
use crate::bucket::Bucket;

/// A [`Link`](crate::link::Link) without its service's type.
pub(crate) trait Rebuild: Send + Sync {
    /// Starts to replace the connection with that number, unless that is under way or done.
    fn rebuild(self: Arc<Self>, number: u64);
}

/// What is known of one connection. Its late results stay here, and never harm its successor.
#[derive(Debug)]
pub(crate) struct Generation {
    /// The first is 1.
    pub(crate) number: u64,
    bucket: Bucket,
    reset: Reset,
    link: Weak<dyn Rebuild>,
}

shareable!(Generation);

impl Generation {
    pub(crate) fn new(number: u64, reset: Reset, link: Weak<dyn Rebuild>) -> Generation {
        Generation { number, bucket: Bucket::default(), reset, link }
    }

    #[inline]
    pub(crate) fn record(&self, outcome: Outcome) {
        self.reset.meter.count(outcome.into());
        match outcome {
            Outcome::Success => self.bucket.succeed(&self.reset.tuning),
            Outcome::Failure(_) if self.bucket.fail(&self.reset.tuning.load(), Tick::now()) => {
                self.condemn()
            }
            // A new connection only adds to an overload.
            _ => {}
        }
    }

    #[cold]
    pub(crate) fn condemn(&self) {
        if self.reset.settings().observe_only {
            self.reset.meter.count(Event::WouldReject);
        } else if let Some(link) = self.link.upgrade() {
            link.rebuild(self.number);
        }
    }
}
