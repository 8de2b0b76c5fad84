//! A concurrency limit with a wait queue. Without waiters, it takes no lock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Context, Poll, Waker};

use crate::meter::Gauge;
use crate::sync::{AtomicU32, AtomicU64, Mutex};

/// One waiter, in the upper half of [`Gate::counts`].
const WAITER: u64 = 1 << 32;

/// Lets in up to a limit of calls, and queues others. Whoever gets in must [`leave`](Self::leave).
#[derive(Debug)]
#[repr(align(64))]
pub struct Gate {
    /// Waiters and calls inside, in one word. With any waiter it is above every limit, so that
    /// newcomers cannot jump the queue and a leaver knows to take the lock.
    counts: AtomicU64,
    limit: AtomicU32,
    queue: Mutex<Queue>,
}

#[derive(Debug, Default)]
struct Queue {
    /// A ticket that is no longer here has been let in.
    waiting: BTreeMap<u64, Option<Waker>>,
    issued: u64,
}

/// A place in the queue. Poll it until it is ready, or [`abandon`](Gate::abandon) it.
#[derive(Debug)]
pub struct Ticket(u64);

/// What came of [`Gate::join`].
#[derive(Debug)]
pub enum Joined {
    /// There was room after all.
    Entered,
    /// The call waits.
    Queued(Ticket),
    /// The queue is full.
    Full,
}

impl Gate {
    /// An empty gate.
    pub fn new(limit: u32) -> Gate {
        let queue = Mutex::new(Queue::default());
        Gate { counts: AtomicU64::new(0), limit: AtomicU32::new(limit), queue }
    }

    /// How many calls are inside.
    #[inline]
    pub fn inside(&self) -> u32 {
        self.counts.load(Relaxed) as u32
    }

    /// How many calls wait.
    #[inline]
    pub fn waiting(&self) -> u32 {
        (self.counts.load(Relaxed) / WAITER) as u32
    }

    /// How many calls may be inside.
    #[inline]
    pub fn limit(&self) -> u32 {
        self.limit.load(Relaxed)
    }

    /// The gate's levels, for a [`Meter`](crate::meter::Meter).
    pub fn gauges(self: &Arc<Self>) -> Vec<(&'static str, Gauge)> {
        let gauge = |read: fn(&Gate) -> u32| -> Gauge {
            let gate = self.clone();
            Box::new(move || read(&gate).into())
        };
        let (inside, waiting) = (gauge(Gate::inside), gauge(Gate::waiting));
        vec![("in_flight", inside), ("queued", waiting), ("limit", gauge(Gate::limit))]
    }

    /// Enters if there is room and nobody waits.
    #[inline]
    pub fn try_enter(&self) -> bool {
        let limit = u64::from(self.limit());
        self.counts.fetch_update(AcqRel, Relaxed, |n| (n < limit).then_some(n + 1)).is_ok()
    }

    /// Gives a place back.
    #[inline]
    pub fn leave(&self) {
        if self.counts.fetch_sub(1, AcqRel) >= WAITER {
            self.let_in();
        }
    }

    /// Enters, or joins the queue if fewer than `capacity` wait.
    pub fn join(&self, capacity: u32) -> Joined {
        let mut queue = self.queue.lock();
        let limit = u64::from(self.limit());
        let has_room = queue.waiting.len() < capacity as usize;
        let step = |n| if n < limit { Some(n + 1) } else { has_room.then_some(n + WAITER) };
        match self.counts.fetch_update(AcqRel, Acquire, step) {
            Ok(before) if before < limit => Joined::Entered,
            Ok(_) => {
                queue.issued += 1;
                let number = queue.issued;
                queue.waiting.insert(number, None);
                Joined::Queued(Ticket(number))
            }
            Err(_) => Joined::Full,
        }
    }

    /// Is ready once the ticket's holder is inside.
    pub fn poll(&self, ticket: &Ticket, cx: &mut Context<'_>) -> Poll<()> {
        let mut queue = self.queue.lock();
        let Some(waker) = queue.waiting.get_mut(&ticket.0) else { return Poll::Ready(()) };
        let _replaced = waker.replace(cx.waker().clone());
        drop(queue);
        Poll::Pending
    }

    /// Gives up a ticket that was not polled to readiness, whether or not its turn has come.
    pub fn abandon(&self, ticket: Ticket) {
        let mut queue = self.queue.lock();
        let removed = queue.waiting.remove(&ticket.0);
        if removed.is_some() {
            self.counts.fetch_sub(WAITER, AcqRel);
        }
        drop(queue);
        if removed.is_none() {
            self.leave();
        }
    }

    #[cold]
    fn let_in(&self) {
        loop {
            let mut queue = self.queue.lock();
            // While anybody waits, only the lock's holder can add to the calls inside.
            if self.counts.load(Acquire) as u32 >= self.limit() {
                return;
            }
            let Some((_, waker)) = queue.waiting.pop_first() else { return };
            self.counts.fetch_sub(WAITER - 1, AcqRel);
            drop(queue);
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

#[cfg(test)]
mod model {
    use loom::sync::Arc;
    use loom::thread;

    use super::*;

    fn is_in(gate: &Gate, ticket: &Ticket) -> bool {
        gate.poll(ticket, &mut Context::from_waker(Waker::noop())).is_ready()
    }

    fn full_gate() -> Arc<Gate> {
        let gate = Arc::new(Gate::new(1));
        assert!(gate.try_enter());
        gate
    }

    fn spawn<T: 'static>(gate: &Arc<Gate>, work: fn(&Gate) -> T) -> thread::JoinHandle<T> {
        let gate = gate.clone();
        thread::spawn(move || work(&gate))
    }

    #[test]
    fn a_waiter_that_races_a_leaver_is_never_stranded() {
        loom::model(|| {
            let gate = full_gate();
            let leaver = spawn(&gate, Gate::leave);
            let joined = gate.join(1);
            leaver.join().unwrap();
            match joined {
                Joined::Entered => {}
                Joined::Queued(ticket) => assert!(is_in(&gate, &ticket)),
                Joined::Full => panic!("the queue had room"),
            }
            assert_eq!((gate.inside(), gate.waiting()), (1, 0));
        });
    }

    #[test]
    fn abandoning_a_ticket_as_its_turn_comes_passes_the_place_on() {
        loom::model(|| {
            let gate = full_gate();
            let (Joined::Queued(first), Joined::Queued(second)) = (gate.join(2), gate.join(2))
            else {
                panic!("both must queue")
            };
            let leaver = spawn(&gate, Gate::leave);
            let newcomer = spawn(&gate, Gate::try_enter);
            gate.abandon(first);
            leaver.join().unwrap();
            assert!(!newcomer.join().unwrap(), "a newcomer jumped the queue");
            assert!(is_in(&gate, &second));
            assert_eq!((gate.inside(), gate.waiting()), (1, 0));
        });
    }

    #[test]
    fn racing_newcomers_never_exceed_the_limit_or_the_queue() {
        loom::model(|| {
            let gate = Arc::new(Gate::new(1));
            let arrive = |gate: &Gate| gate.try_enter() || !matches!(gate.join(1), Joined::Full);
            let others = [spawn(&gate, arrive), spawn(&gate, arrive)];
            let mine = arrive(&gate);
            let taken = others.map(|other| other.join().unwrap()).into_iter().chain([mine]);
            assert_eq!(taken.filter(|&taken| taken).count(), 2);
            assert_eq!((gate.inside(), gate.waiting()), (1, 1));
        });
    }
}
