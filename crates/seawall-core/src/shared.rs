//! An `Arc` whose clones and drops do not write to memory that other threads use.
//!
//! Hosts clone a service for every request, and every future keeps its layer's state. With a
//! plain `Arc`, those reference counts cost more than the patterns do, and all cores fight over
//! them. So a dropped [`Shared`] parks its reference in a small cache of the current thread, and
//! the next clone there takes it back.
//!
//! A parked reference keeps the state alive until its slot is needed or the thread ends. Hence a
//! `Shared` owns only bounded memory, and never a connection, a task or user code.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SLOTS: usize = 32;
const DEPTH: usize = 5;
/// How many more a slot parks on the heap, for a thread with many calls in progress. Calls
/// that end on another thread than they began on fill every slot in time, so it must be few.
const MOST_SPILT: usize = 64;
const NOBODY: usize = 0;

/// State that can be [`Shared`]. Implement it with [`shareable!`](crate::shareable).
pub trait Shareable: Sized + 'static {
    #[doc(hidden)]
    fn with_cache<R>(visit: impl FnOnce(&Cache<Self>) -> R) -> R;

    /// Has the cache emptied when this thread ends. False if it is ending already.
    #[doc(hidden)]
    fn will_sweep() -> bool;
}

/// Gives a type the per-thread cache that [`Shared`](crate::shared::Shared) needs.
#[macro_export]
macro_rules! shareable {
    ($state:ty) => {
        impl $crate::shared::Shareable for $state {
            #[inline(always)]
            fn with_cache<R>(visit: impl FnOnce(&$crate::shared::Cache<Self>) -> R) -> R {
                // Without a destructor of its own, it is reached with no check.
                ::std::thread_local! {
                    static CACHE: ::std::mem::ManuallyDrop<$crate::shared::Cache<$state>> =
                        const { ::std::mem::ManuallyDrop::new($crate::shared::Cache::empty()) };
                }
                $crate::local::with(&CACHE, |cache| visit(cache))
            }

            fn will_sweep() -> bool {
                ::std::thread_local! {
                    static SWEEPER: $crate::shared::Sweeper<$state> =
                        const { $crate::shared::Sweeper(::std::marker::PhantomData) };
                }
                SWEEPER.try_with(|_| ()).is_ok()
            }
        }
    };
}

#[doc(hidden)]
pub struct Cache<T>([Slot<T>; SLOTS]);

impl<T> Cache<T> {
    pub const fn empty() -> Self {
        Cache([const { Slot::empty() }; SLOTS])
    }
}

#[doc(hidden)]
pub struct Sweeper<T: Shareable>(pub PhantomData<T>);

impl<T: Shareable> Drop for Sweeper<T> {
    fn drop(&mut self) {
        T::with_cache(|cache| cache.0.iter().for_each(|slot| slot.give_to(NOBODY)));
    }
}

type Spilt<T> = Vec<Arc<Tagged<T>>>;

/// A stack of references, all to the state whose id is `owner`.
struct Slot<T> {
    owner: Cell<usize>,
    len: Cell<usize>,
    parked: [Cell<Option<Arc<Tagged<T>>>>; DEPTH],
    /// Boxed, to keep a slot to one cache line.
    spilt: Cell<Option<Box<Spilt<T>>>>,
}

impl<T> Slot<T> {
    const fn empty() -> Self {
        Slot {
            owner: Cell::new(NOBODY),
            len: Cell::new(0),
            parked: [const { Cell::new(None) }; DEPTH],
            spilt: Cell::new(None),
        }
    }
}

impl<T: Shareable> Slot<T> {
    #[inline(always)]
    fn take(&self, id: usize) -> Option<Arc<Tagged<T>>> {
        let top = self.len.get().wrapping_sub(1);
        if self.owner.get() != id {
            return None;
        }
        let Some(parked) = self.parked.get(top) else { return self.take_spilt() };
        self.len.set(top);
        parked.take()
    }

    #[cold]
    #[inline(never)]
    fn take_spilt(&self) -> Option<Arc<Tagged<T>>> {
        let mut spilt = self.spilt.take()?;
        let state = spilt.pop();
        self.spilt.set(Some(spilt));
        state
    }

    #[inline(always)]
    fn park(&self, state: Arc<Tagged<T>>) {
        let len = self.len.get();
        match self.parked.get(len) {
            Some(free) if self.owner.get() == state.id => {
                self.len.set(len + 1);
                // It is empty, and saying so spares each drop a check.
                std::mem::forget(free.replace(Some(state)));
            }
            _ => self.hand_over(state),
        }
    }

    /// Spills `state`, or else gives the slot to its later drops and releases it in the ordinary way.
    #[cold]
    #[inline(never)]
    fn hand_over(&self, state: Arc<Tagged<T>>) {
        if self.owner.get() == state.id {
            let mut spilt = self.spilt.take().unwrap_or_default();
            if spilt.len() < MOST_SPILT {
                spilt.push(state);
            }
            self.spilt.set(Some(spilt));
        } else if T::will_sweep() {
            self.give_to(state.id);
        }
    }

    fn give_to(&self, owner: usize) {
        self.owner.set(owner);
        // Taken out first, because dropping the last reference may re-enter this cache.
        let spilt = self.spilt.take();
        if self.len.replace(0) != 0 {
            drop(self.parked.each_ref().map(Cell::take));
        }
        drop(spilt);
    }
}

/// The alignment keeps the reference counts off the cache line that every call reads.
#[repr(C, align(64))]
pub(crate) struct Tagged<T> {
    pub(crate) id: usize,
    pub(crate) state: T,
}

impl<T> Tagged<T> {
    pub(crate) fn new(state: T) -> Arc<Tagged<T>> {
        // Consecutive ids spread states evenly over the slots, which addresses would not.
        static NEXT_ID: AtomicUsize = AtomicUsize::new(1);
        Arc::new(Tagged { id: NEXT_ID.fetch_add(1, Relaxed), state })
    }
}

/// A reference to a layer's state. See the [module](self).
pub struct Shared<T: Shareable>(ManuallyDrop<Option<Arc<Tagged<T>>>>);

impl<T: Shareable> Shared<T> {
    /// Shares `state`.
    pub fn new(state: T) -> Self {
        Shared::of(Tagged::new(state))
    }

    #[inline(always)]
    pub(crate) fn of(arc: Arc<Tagged<T>>) -> Self {
        Shared(ManuallyDrop::new(Some(arc)))
    }

    /// Whether there is no other reference, not even a parked one.
    pub(crate) fn is_alone(&self) -> bool {
        Arc::strong_count(self.arc()) == 1
    }

    /// This thread's parked reference to the state with `id`.
    #[inline(always)]
    pub(crate) fn parked(id: usize) -> Option<Self> {
        T::with_cache(|cache| cache.0[id % SLOTS].take(id)).map(Shared::of)
    }

    #[inline(always)]
    fn arc(&self) -> &Arc<Tagged<T>> {
        self.0.as_ref().expect("only drop takes the reference")
    }
}

impl<T: Shareable> Clone for Shared<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        let arc = self.arc();
        Shared::parked(arc.id).unwrap_or_else(|| Shared::of(Arc::clone(arc)))
    }
}

impl<T: Shareable> Drop for Shared<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(arc) = self.0.take() {
            T::with_cache(|cache| cache.0[arc.id % SLOTS].park(arc));
        }
    }
}

impl<T: Shareable> Deref for Shared<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.arc().state
    }
}

impl<T: Shareable + fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Probe(usize, #[expect(dead_code, reason = "held to be counted")] Arc<()>);
    shareable!(Probe);

    #[test]
    fn bursts_of_calls_leave_the_shared_count_alone() {
        let state = Shared::new(Probe(0, Arc::default()));
        let burst = || Vec::from_iter((0..MOST_SPILT).map(|_| state.clone()));
        (0..2).for_each(|_| drop(burst()));
        let count = Arc::strong_count(state.arc());
        let calls = burst();
        assert_eq!(Arc::strong_count(state.arc()), count);
        drop(calls);
        assert_eq!(Arc::strong_count(state.arc()), count);
    }

    #[test]
    fn states_that_share_a_slot_never_mix_and_only_a_bounded_number_linger() {
        let alive = Arc::new(());
        let counted = alive.clone();
        std::thread::spawn(move || {
            let states: Vec<_> = (0..500).map(|n| Shared::new(Probe(n, counted.clone()))).collect();
            let mut random = fastrand::Rng::with_seed(1);
            let mut held = Vec::new();
            for _ in 0..100_000 {
                let n = random.usize(..states.len());
                held.extend([states[n].clone(), states[n].clone()]);
                assert!(held.iter().rev().take(2).all(|clone| (**clone).0 == n));
                held.truncate(random.usize(..8));
            }
            drop((held, states));
            assert!(Arc::strong_count(&counted) <= 2 + SLOTS);
        })
        .join()
        .unwrap();
        assert_eq!(Arc::strong_count(&alive), 1);
    }
}
