//! An `Arc` for the handles that hosts clone for each request, on every thread.
//!
//! Those own tasks and user code, which must end with the last clone, so they cannot be parked as a
//! [`Shared`](crate::shared::Shared) is. Instead, a handle that is cloned often hands out a copy of
//! the value for each thread, whose reference count no other thread writes. The copies belong to
//! the handles that hand them out, so nothing outlives the last one.

use std::fmt;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use thread_local::ThreadLocal;

/// A request's own clone is cloned a few times at most.
const OFTEN: u32 = 16;

type Replicas<T> = ThreadLocal<Arc<Replica<T>>>;

/// The alignment gives each reference count a cache line of its own.
#[repr(align(64))]
struct Replica<T: Send + Sync> {
    value: T,
    /// Where all clones find the same replicas, for as long as one of them keeps those.
    all: Arc<Mutex<Weak<Replicas<T>>>>,
}

/// A reference to a value that never changes. See the [module](self).
pub struct Spread<T: Send + Sync> {
    own: Arc<Replica<T>>,
    all: OnceLock<Arc<Replicas<T>>>,
    clones: AtomicU32,
}

impl<T: Clone + Send + Sync> Spread<T> {
    /// Shares `value`.
    pub fn new(value: T) -> Self {
        Spread::of(Arc::new(Replica { value, all: Arc::default() }))
    }

    #[inline(always)]
    fn of(own: Arc<Replica<T>>) -> Self {
        Spread { own, all: OnceLock::new(), clones: AtomicU32::new(0) }
    }

    #[inline(never)]
    fn without_replica(&self) -> Arc<Replica<T>> {
        // A count that is lost in a race only puts this off.
        let clones = self.clones.load(Relaxed);
        if clones < OFTEN {
            self.clones.store(clones + 1, Relaxed);
            return self.own.clone();
        }
        self.replicate()
    }

    #[cold]
    fn replicate(&self) -> Arc<Replica<T>> {
        let Replica { value, all } = &*self.own;
        let replicas = self.all.get_or_init(|| {
            let mut known = all.lock();
            let replicas = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&replicas);
            replicas
        });
        replicas.get_or(|| Arc::new(Replica { value: value.clone(), all: all.clone() })).clone()
    }
}

impl<T: Clone + Send + Sync> Clone for Spread<T> {
    #[inline]
    fn clone(&self) -> Self {
        let replica = self.all.get().and_then(|all| all.get());
        Spread::of(replica.map_or_else(|| self.without_replica(), Arc::clone))
    }
}

impl<T: Send + Sync> Deref for Spread<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.own.value
    }
}

impl<T: fmt::Debug + Send + Sync> fmt::Debug for Spread<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    fn once_often_cloned(handle: &Spread<Arc<()>>) -> Spread<Arc<()>> {
        (0..=OFTEN).map(|_| handle.clone()).reduce(|_, last| last).unwrap()
    }

    #[test]
    fn threads_count_apart_and_the_value_ends_with_the_last_clone() {
        let value = Arc::new(());
        let (first, all_running) = (Spread::new(value.clone()), Barrier::new(4));
        // As in a host's state, the one that is cloned is itself a clone.
        let kept = first.clone();
        drop(first);
        let mut clones = std::thread::scope(|scope| {
            let clone = || (once_often_cloned(&kept), all_running.wait()).0;
            Vec::from([(); 4].map(|()| scope.spawn(clone)).map(|thread| thread.join().unwrap()))
        });
        drop(kept);
        assert!(clones.iter().all(|clone| Arc::strong_count(&clone.own) == 1));
        while let Some(clone) = clones.pop() {
            assert!(Arc::ptr_eq(&once_often_cloned(&clone), &value));
        }
        assert_eq!(Arc::strong_count(&value), 1);
    }

    #[test]
    fn a_handle_for_each_connection_makes_no_more_copies() {
        let value = Arc::new(());
        let first = Spread::new(value.clone());
        let connections: Vec<_> = (0..1000).map(|_| first.clone()).collect();
        let _requests: Vec<_> = connections.iter().map(once_often_cloned).collect();
        // Ours, the first, and this thread's.
        assert_eq!(Arc::strong_count(&value), 3);
    }
}
