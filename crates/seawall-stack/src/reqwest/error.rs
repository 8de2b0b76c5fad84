use std::error::Error as StdError;
use std::fmt;

use http::StatusCode;
use seawall_core::{BoxError, Rejection, find};

/// A rejection, or an error of reqwest's.
#[derive(Debug)]
pub struct Error(BoxError);

impl Error {
    pub(super) fn new(error: BoxError) -> Error {
        Error(error)
    }

    /// The rejection, if one of our own stages refused or cut off the call.
    pub fn rejection(&self) -> Option<&Rejection> {
        find(&*self.0)
    }

    /// reqwest's error, if there is one.
    pub fn reqwest(&self) -> Option<&reqwest::Error> {
        find(&*self.0)
    }

    /// Whether time ran out, by our limits or reqwest's.
    pub fn is_timeout(&self) -> bool {
        self.rejection().is_some_and(|rejection| rejection.kind().is_timeout())
            || self.reqwest().is_some_and(reqwest::Error::is_timeout)
    }

    /// Whether no connection could be made.
    pub fn is_connect(&self) -> bool {
        self.reqwest().is_some_and(reqwest::Error::is_connect)
    }

    /// The status, if this came from `error_for_status`.
    pub fn status(&self) -> Option<StatusCode> {
        self.reqwest()?.status()
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Error {
        Error(error.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&*self.0)
    }
}

#[cfg(feature = "axum")]
impl axum::response::IntoResponse for Error {
    fn into_response(self) -> axum::response::Response {
        seawall_http::Error::from(self.0).into_response()
    }
}

#[cfg(feature = "tonic")]
impl From<Error> for tonic::Status {
    fn from(error: Error) -> tonic::Status {
        seawall_http::Error::from(error.0).into()
    }
}
