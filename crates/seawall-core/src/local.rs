//! Thread-locals on the request path.
//!
//! `LocalKey::with`, and the `Cell` methods that are built on it, are not marked for inlining. In a
//! large program each use is then two calls, where it could be one instruction.

use std::cell::Cell;
use std::thread::LocalKey;

/// `key.with(visit)`, for a value that has no destructor.
#[inline(always)]
pub fn with<T, R>(key: &'static LocalKey<T>, visit: impl FnOnce(&T) -> R) -> R {
    let Ok(output) = key.try_with(visit) else { unreachable!("it has no destructor") };
    output
}

#[inline(always)]
pub(crate) fn get<T: Copy>(key: &'static LocalKey<Cell<T>>) -> T {
    with(key, Cell::get)
}

#[inline(always)]
pub(crate) fn replace<T: Copy>(key: &'static LocalKey<Cell<T>>, value: T) -> T {
    with(key, |cell| cell.replace(value))
}
