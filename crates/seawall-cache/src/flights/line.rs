//! The followers of one call that are asleep, in the order in which they came.

use std::collections::VecDeque;
use std::mem;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::Mutex;

/// Tells one sleeper from the others. Later ones have greater numbers.
pub(super) type Number = NonZeroU64;

/// Wakers are woken and dropped outside its lock, as either may drop a follower.
#[derive(Default)]
pub(super) struct Line(Mutex<Sleepers>);

#[derive(Default)]
struct Sleepers {
    /// One that leaves makes a gap. The first is never one, and at most half are.
    wakers: VecDeque<(Number, Option<Waker>)>,
    gaps: usize,
    arrivals: u64,
    is_lead_free: bool,
    has_rung: bool,
    is_closed: bool,
}

pub(super) enum Standing {
    /// It will be woken. Once the alarm `has_rung`, that wakes nobody again.
    Asleep {
        has_rung: bool,
    },
    Leads,
    Closed,
}

impl Sleepers {
    fn waker_of(&mut self, number: Number) -> Option<&mut Option<Waker>> {
        let index = self.wakers.binary_search_by_key(&number, |it| it.0).ok()?;
        Some(&mut self.wakers[index].1)
    }

    fn remove(&mut self, number: Number) -> Option<Waker> {
        let waker = self.waker_of(number)?.take();
        self.gaps += 1;
        while self.wakers.pop_front_if(|it| it.1.is_none()).is_some() {
            self.gaps -= 1;
        }
        if self.gaps * 2 >= self.wakers.len() {
            self.wakers.retain(|it| it.1.is_some());
            self.wakers.shrink_to(self.wakers.len() * 2);
            self.gaps = 0;
        }
        waker
    }

    /// Who is to be woken for the lead, if nobody has it.
    fn heir(&self) -> Option<Waker> {
        self.wakers.front().filter(|_| self.is_lead_free)?.1.clone()
    }
}

impl Line {
    /// Takes the lead if it is free and nobody is ahead. Otherwise `waker` stands in line, under `number`.
    #[inline]
    pub(super) fn stand(&self, number: &mut Option<Number>, waker: &Waker) -> Standing {
        let _replaced;
        let mut sleepers = self.0.lock();
        if sleepers.is_closed {
            return Standing::Closed;
        }
        if sleepers.is_lead_free && sleepers.wakers.front().is_none_or(|it| Some(it.0) == *number) {
            sleepers.is_lead_free = false;
            return Standing::Leads;
        }
        match number.and_then(|number| sleepers.waker_of(number)) {
            Some(Some(known)) if known.will_wake(waker) => {}
            Some(known) => _replaced = known.replace(waker.clone()),
            None => {
                let next = *number.insert(Number::MIN.saturating_add(sleepers.arrivals));
                sleepers.arrivals += 1;
                sleepers.wakers.push_back((next, Some(waker.clone())));
            }
        }
        Standing::Asleep { has_rung: sleepers.has_rung }
    }

    /// If the lead is free, the one that leaves may have been woken for it, so the next is.
    pub(super) fn leave(&self, number: Number) {
        let mut sleepers = self.0.lock();
        let (_own, heir) = (sleepers.remove(number), sleepers.heir());
        drop(sleepers);
        heir.into_iter().for_each(Waker::wake);
    }

    /// Frees the lead, and wakes only the first.
    pub(super) fn free_lead(&self) {
        let mut sleepers = self.0.lock();
        sleepers.is_lead_free = true;
        let heir = sleepers.heir();
        drop(sleepers);
        heir.into_iter().for_each(Waker::wake);
    }

    /// Wakes all, for good.
    pub(super) fn close(&self) {
        let closed = Sleepers { is_closed: true, ..Sleepers::default() };
        let sleepers = mem::replace(&mut *self.0.lock(), closed);
        sleepers.wakers.into_iter().filter_map(|it| it.1).for_each(Waker::wake);
    }
}

/// The alarm rings, and wakes all.
impl Wake for Line {
    fn wake(self: Arc<Self>) {
        let mut sleepers = self.0.lock();
        sleepers.has_rung = true;
        let wakers: Vec<_> = sleepers.wakers.iter().filter_map(|it| it.1.clone()).collect();
        drop(sleepers);
        wakers.into_iter().for_each(Waker::wake);
    }
}
