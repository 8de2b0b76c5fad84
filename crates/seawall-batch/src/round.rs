//! One batch, from its first call until its last caller has gone.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use seawall_core::context::CallContext;
use seawall_core::time::Tick;
use seawall_core::{BoxError, Degraded};
use tokio::sync::{Notify, oneshot};
use tokio::task::AbortHandle;

pub(crate) type Answer<Res> = (Result<Res, BoxError>, Option<Degraded>);

pub(crate) struct Member<Req, Res> {
    pub(crate) request: Req,
    pub(crate) context: CallContext,
    pub(crate) reply: oneshot::Sender<Answer<Res>>,
}

pub(crate) struct Round<Req, Res> {
    seats: Mutex<Seats<Req, Res>>,
    full: Notify,
    pub(crate) task: OnceLock<AbortHandle>,
}

struct Seats<Req, Res> {
    /// A caller that leaves empties its seat, which is not filled again.
    members: Vec<Option<Member<Req, Res>>>,
    /// The callers that still want an answer.
    present: usize,
    is_closed: bool,
}

impl<Req, Res> Round<Req, Res> {
    pub(crate) fn new() -> Arc<Self> {
        let seats = Mutex::new(Seats { members: Vec::new(), present: 0, is_closed: false });
        Arc::new(Round { seats, full: Notify::new(), task: OnceLock::new() })
    }

    /// Seats `member`, or gives it back if the round is closed.
    pub(crate) fn join(
        self: &Arc<Self>,
        member: Member<Req, Res>,
        size: usize,
    ) -> Result<Seat<Req, Res>, Member<Req, Res>> {
        let mut seats = self.seats.lock();
        if seats.is_closed {
            return Err(member);
        }
        let number = seats.members.len();
        seats.members.push(Some(member));
        seats.present += 1;
        if seats.members.len() >= size {
            seats.is_closed = true;
            self.full.notify_one();
        }
        Ok(Seat { round: self.clone(), number })
    }

    /// Waits until the round is full, but not beyond `due`, and closes it.
    pub(crate) async fn gather(&self, due: Tick) {
        let _ = tokio::time::timeout_at(due.instant(), self.full.notified()).await;
        self.seats.lock().is_closed = true;
    }

    /// Closes the round, and takes those who are still in it.
    pub(crate) fn take(&self) -> Vec<Member<Req, Res>> {
        let mut seats = self.seats.lock();
        seats.is_closed = true;
        std::mem::take(&mut seats.members).into_iter().flatten().collect()
    }
}

/// A caller's place in a round, given up on drop.
pub(crate) struct Seat<Req, Res> {
    round: Arc<Round<Req, Res>>,
    number: usize,
}

impl<Req, Res> Drop for Seat<Req, Res> {
    fn drop(&mut self) {
        let mut seats = self.round.seats.lock();
        let member = seats.members.get_mut(self.number).and_then(Option::take);
        seats.present -= 1;
        let is_deserted = seats.present == 0;
        seats.is_closed |= is_deserted;
        // The request's own drop is user code, which must not run under the lock.
        drop(seats);
        drop(member);
        if is_deserted && let Some(task) = self.round.task.get() {
            task.abort();
        }
    }
}
