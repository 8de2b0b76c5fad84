//! The primitives of the lock-free parts. Unit tests swap in loom's, to try every interleaving.

#[cfg(not(test))]
pub(crate) use {
    parking_lot::Mutex,
    std::sync::atomic::{AtomicU32, AtomicU64},
};

#[cfg(test)]
pub(crate) use loom::sync::atomic::{AtomicU32, AtomicU64};

#[cfg(test)]
#[derive(Debug)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

#[cfg(test)]
impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}
