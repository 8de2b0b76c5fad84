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

/// One error for many callers. [`find`] still gets at the original.
#[derive(Clone, Debug)]
pub struct SharedError(std::sync::Arc<dyn Error + Send + Sync>);

impl SharedError {
    /// Shares `error`.
    pub fn new(error: BoxError) -> SharedError {
        SharedError(error.into())
    }

    /// The error for one caller. A rejection is given as itself.
    pub fn to_error(&self) -> BoxError {
        match self.0.downcast_ref::<crate::Rejection>() {
            Some(rejection) => rejection.clone().into(),
            None => self.clone().into(),
        }
    }
}

impl fmt::Display for SharedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for SharedError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}
