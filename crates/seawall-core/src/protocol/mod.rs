//! What requests and responses mean. Patterns know nothing of HTTP: they ask a protocol.
//!
//! [`Protocol`] reads responses, and is all that most layers need. [`Deadlines`], [`Uploads`] and
//! [`Replay`] add what timeouts and retries need to know of requests.

mod follower;
mod plain;
mod requests;
mod reuse;
mod writes;

use std::error::Error;

pub use follower::{Cut, Follower, Shape};
pub use plain::{Classify, Once, Plain, Repeat};
pub use requests::{Deadlines, Progress, Replay, Upload, UploadState, Uploads};
pub use reuse::{
    Copied, CopyResult, Identity, Kept, Purpose, Reads, Reuse, Terms, Uncopied, Wishes,
};
pub use writes::{Receipts, Writes};

use crate::{BoxError, Rejection, Verdict};

/// Reads responses of type `Res`, and errors.
#[diagnostic::on_unimplemented(
    message = "the protocol `{Self}` cannot read a `{Res}`",
    note = "`Http` reads an `http::Response`; `Plain` reads anything that its `classify` takes"
)]
pub trait Protocol<Res>: Clone {
    /// A response that carries `F` along until its body ends.
    type Followed<F: Follower>;

    /// What the response says so far. Its body may yet turn a success into a failure.
    fn classify(&self, response: &Res) -> Verdict;

    /// The rejection that the response was made for, if a layer of this program made it.
    fn rejection<'a>(&self, _response: &'a Res) -> Option<&'a Rejection> {
        None
    }

    /// What the error says.
    fn classify_error(&self, error: &(dyn Error + 'static)) -> Verdict;

    /// What a call's response or error says.
    #[inline(always)]
    fn classify_result(&self, result: &Result<Res, BoxError>) -> Verdict {
        match result {
            Ok(response) => self.classify(response),
            Err(error) => self.classify_error(&**error),
        }
    }

    /// Attaches `follower` to the response, or ends it at once if the response is complete.
    fn follow<F: Follower>(&self, response: Res, follower: Option<F>) -> Self::Followed<F>;
}

/// Lets a response of type `Alt` stand in for one of type `Res`.
pub trait Substitute<Res, Alt>: Protocol<Res> {
    /// Either of the two.
    type Either;

    /// The real response.
    fn primary(&self, response: Res) -> Self::Either;

    /// Whether the response stands in for another already, so that nothing need replace it.
    fn is_stand_in(&self, _response: &Res) -> bool {
        false
    }

    /// A failed response without anything that is still live in it, to keep through a wait.
    fn release(&self, response: Self::Either) -> Self::Either {
        response
    }

    /// The stand-in, marked as such if the protocol has a way to.
    fn substitute(&self, response: Alt) -> Self::Either;
}
