//! What lives for as long as a `Seawall` does, such as the task that follows its rules.

use std::any::{Any, TypeId};
use std::sync::{Arc, Weak};

use crate::Seawall;
use crate::wall::{Inner, Queues};

/// A [`Seawall`] that is not kept alive, for its own background tasks.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct WeakSeawall(Weak<Inner>, Weak<Queues>);

impl WeakSeawall {
    /// The `Seawall`, unless it and all its stacks have been dropped.
    pub fn upgrade(&self) -> Option<Seawall> {
        Some(Seawall(self.0.upgrade()?, self.1.upgrade().unwrap_or_default()))
    }
}

impl Seawall {
    /// A handle that does not keep this alive.
    #[doc(hidden)]
    pub fn downgrade(&self) -> WeakSeawall {
        WeakSeawall(Arc::downgrade(&self.0), Arc::downgrade(&self.1))
    }

    /// The one value of its type that is kept until this and all its stacks are dropped. `make`
    /// makes it the first time, and must not ask for another.
    #[doc(hidden)]
    pub fn attached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut attached = self.0.attached.lock();
        let value = attached.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(make()));
        value.clone().downcast().expect("each is kept under its own type")
    }
}
