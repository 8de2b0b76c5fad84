//! One named thing whose health and numbers are tracked.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::feed::{Announcement, Feed};
use super::ledger::Ledger;
use super::numbers::Numbers;
use super::{Registry, Side, Status};
use crate::Pressure;
use crate::publisher::Publisher;
use crate::time::Tick;

/// A dependency or a server in a [`Registry`]. Clones are the same resource.
///
/// A name converts into a resource with a registry of its own, for a layer that is used alone.
#[derive(Clone)]
pub struct Resource(Arc<Inner>);

struct Inner {
    name: Arc<str>,
    side: Side,
    registered: AtomicBool,
    /// Whether the program says so, and whether the rules do.
    critical: [AtomicBool; 2],
    pressure: Mutex<Pressure>,
    /// The ledger's `down_span`, for guards to read without the lock.
    down_from: AtomicU64,
    down_until: AtomicU64,
    numbers: Numbers,
    ledger: Mutex<Ledger>,
    feed: Arc<Feed>,
}

impl Resource {
    pub(super) fn new(
        side: Side,
        name: Arc<str>,
        feed: Arc<Feed>,
        publisher: Arc<Publisher>,
    ) -> Resource {
        Resource(Arc::new(Inner {
            name,
            side,
            registered: AtomicBool::new(false),
            critical: Default::default(),
            pressure: Mutex::default(),
            down_from: AtomicU64::new(0),
            down_until: AtomicU64::new(0),
            numbers: Numbers::new(publisher),
            ledger: Mutex::default(),
            feed,
        }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its name, without a copy.
    #[doc(hidden)]
    pub fn shared_name(&self) -> Arc<str> {
        self.0.name.clone()
    }

    /// Whether it is a dependency or a server.
    pub fn side(&self) -> Side {
        self.0.side
    }

    /// False while the name has only been [expected](Registry::expect).
    #[inline]
    pub fn is_registered(&self) -> bool {
        self.0.registered.load(Relaxed)
    }

    pub(super) fn set_registered(&self, registered: bool) {
        if self.is_registered() != registered {
            self.declare(&self.0.registered, registered);
        }
    }

    /// Whether the registry, which asks, could make it anew without anybody noticing.
    pub(super) fn is_spare(&self) -> bool {
        Arc::strong_count(&self.0) == 1
            && !(self.is_registered() || self.is_critical())
            && self.0.ledger.lock().is_silent(Tick::now())
    }

    /// Whether the service is unready while this is down.
    pub fn is_critical(&self) -> bool {
        self.0.critical.iter().any(|it| it.load(Relaxed))
    }

    /// Declares whether the service is unready while this is down. By default it is not.
    pub fn set_critical(&self, critical: bool) {
        self.declare(&self.0.critical[0], critical);
    }

    /// The same for the rules, which cannot take back what the program has declared.
    #[doc(hidden)]
    pub fn set_critical_by_rules(&self, critical: bool) {
        self.declare(&self.0.critical[1], critical);
    }

    fn declare(&self, word: &AtomicBool, critical: bool) {
        if word.swap(critical, Relaxed) != critical {
            self.0.feed.stir();
        }
    }

    /// How busy it is, as its load shedder last said.
    pub fn pressure(&self) -> Pressure {
        *self.0.pressure.lock()
    }

    /// The highest pressure among the servers of its registry.
    #[inline]
    #[doc(hidden)]
    pub fn service_pressure(&self) -> Pressure {
        self.0.feed.pressure()
    }

    /// Says how busy it is. A server's pressure is its registry's too.
    pub fn set_pressure(&self, pressure: Pressure) {
        let mut current = self.0.pressure.lock();
        let previous = std::mem::replace(&mut *current, pressure);
        if previous != pressure && self.side() == Side::Server {
            self.0.feed.move_pressure(previous, pressure);
        }
    }

    /// Its health now: the manual override if there is one, or else the worst of its signals.
    pub fn status(&self) -> Status {
        self.edit(|_| ()).status().clone()
    }

    /// If it is down, until when. That is [`Tick::NEVER`] if no end is known. This takes no lock,
    /// and reads no clock while all is well.
    #[inline]
    pub fn down_until(&self) -> Option<Tick> {
        let until = Tick(self.0.down_until.load(Relaxed));
        let span = || Tick(self.0.down_from.load(Relaxed))..until;
        (until != Tick::ZERO && span().contains(&Tick::now())).then_some(until)
    }

    /// Overrides every signal until [`clear_override`](Self::clear_override), or until `expiry`
    /// has passed. It steers guards and readiness. It does not open or close a breaker.
    pub fn set_override(&self, status: Status, expiry: Option<Duration>) {
        let until = expiry.map_or(Tick::NEVER, |expiry| Tick::now() + expiry);
        self.edit(|ledger| ledger.manual = Some((status, until)));
        self.touch();
    }

    /// Lets the signals decide again.
    pub fn clear_override(&self) {
        self.edit(|ledger| ledger.manual = None);
        self.touch();
    }

    /// Changes the ledger, and tells guards and subscribers what follows from it.
    pub(super) fn edit(&self, change: impl FnOnce(&mut Ledger)) -> Announcement {
        let mut ledger = self.0.ledger.lock();
        change(&mut ledger);
        let now = Tick::now();
        let (from, until) = ledger.down_span(now);
        self.0.down_from.store(from.0, Relaxed);
        self.0.down_until.store(until.0, Relaxed);
        self.0.feed.expect_change_at(ledger.next_expiry(now));
        let status = ledger.status(now);
        let previous = std::mem::replace(&mut ledger.announced, status.clone());
        self.0.feed.announce(self, previous, status)
    }

    pub(crate) fn changes_within(&self, span: Duration) -> bool {
        let now = Tick::now();
        self.0.ledger.lock().next_expiry(now) <= now + span
    }

    #[inline]
    pub(super) fn numbers(&self) -> &Numbers {
        &self.0.numbers
    }
}

impl From<&str> for Resource {
    fn from(name: &str) -> Resource {
        Registry::new().resource(name)
    }
}

impl From<&Resource> for Resource {
    fn from(resource: &Resource) -> Resource {
        resource.clone()
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Resource").field(&self.name()).finish()
    }
}
