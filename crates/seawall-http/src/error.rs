//! An error for handlers to pass up with `?`.

use std::fmt;

use seawall_core::{BoxError, Rejection, find};

/// Any error, as a handler's answer. A [`Rejection`] anywhere in it is answered with its own
/// status. Anything else is logged, and answered with 500 or INTERNAL and no detail.
///
/// An axum handler returns `Result<T, Error>`. A tonic handler uses `.map_err(Error::from)?`.
pub struct Error(BoxError);

impl Error {
    /// The rejection, if one of our own stages refused or cut off the call.
    pub fn rejection(&self) -> Option<&Rejection> {
        find(&*self.0)
    }

    /// The error itself.
    pub fn into_inner(self) -> BoxError {
        self.0
    }
}

impl<E: Into<BoxError>> From<E> for Error {
    fn from(error: E) -> Error {
        Error(error.into())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

#[cfg(feature = "axum")]
impl axum::response::IntoResponse for Error {
    fn into_response(self) -> axum::response::Response {
        let layer = crate::RespondLayer::new();
        let mut response =
            crate::respond::error_response(&*self.0, crate::grpc::Content::Other, &layer);
        response.extensions_mut().insert(crate::respond::PassedUp);
        response.map(Into::into)
    }
}

#[cfg(feature = "tonic")]
impl From<Error> for tonic::Status {
    fn from(error: Error) -> tonic::Status {
        match error.rejection() {
            Some(rejection) => crate::status::of_rejection(rejection.clone()),
            None => {
                crate::respond::log_unhandled(&*error.0);
                tonic::Status::internal("internal error")
            }
        }
    }
}
