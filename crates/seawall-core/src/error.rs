//! The error type of every layer, and how to look inside it.

use std::error::Error;
use std::{fmt, io, iter};

/// The error of every layer: a [`Rejection`](crate::Rejection), or the inner service's own.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// Finds an error of type `E` in `error` or among its sources.
///
/// ```
/// use seawall_core::{BoxError, Rejection, find};
///
/// let error: BoxError = std::io::Error::other("disk full").into();
/// assert!(find::<std::io::Error>(&*error).is_some());
/// assert!(find::<Rejection>(&*error).is_none());
/// ```
pub fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    chain(error).find_map(|error| error.downcast_ref())
}

/// `error` and its sources, outermost first.
pub fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| {
        // `io::Error::source` skips the error that it wraps.
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}

/// Wraps an error that came about because the request's own body failed.
#[derive(Debug)]
pub struct CallerFault(pub BoxError);

impl fmt::Display for CallerFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the request body failed")
    }
}

impl Error for CallerFault {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}
