//! What a write-behind queue needs to know of requests and responses.

use std::error::Error;

use crate::{BoxError, Verdict};

/// Tells writes from other requests, and turns them into bytes and back.
pub trait Writes: Clone + Send + Sync + 'static {
    /// The requests.
    type Request: Send + 'static;
    /// What is kept of a write while it is tried directly.
    type Kept: Send;

    /// Whether the request is a write that may be queued.
    fn is_write(&self, request: &Self::Request) -> bool;

    /// The [`stable_hash`](crate::key::stable_hash) of the key within which order holds.
    fn order_key(&self, request: &Self::Request) -> Option<u64>;

    /// The idempotency key that the caller chose.
    fn own_id(&self, _request: &Self::Request) -> Option<String> {
        None
    }

    /// Gives a direct write the key that it will have if it is then queued.
    fn stamp(&self, _request: &mut Self::Request, _id: &str) {}

    /// Keeps the write, with up to `cap` bytes of a streamed body.
    fn keep(&self, request: &mut Self::Request, cap: u64) -> Option<Self::Kept>;

    /// The write again, unless its body can no longer be replayed.
    fn again(&self, kept: Self::Kept) -> Option<Self::Request>;

    /// The bytes to store. It may stop with `None` once it is clear that they exceed `cap`.
    fn encode(
        &self,
        request: Self::Request,
        cap: u64,
    ) -> impl Future<Output = Result<Option<Vec<u8>>, BoxError>> + Send;

    /// The request that delivers `stored`, under the idempotency key `id`.
    fn decode(&self, stored: &[u8], id: &str) -> Result<Self::Request, BoxError>;
}

/// Reads what a service says to a write, and answers for one that is queued.
pub trait Receipts<Res>: Writes {
    /// The service's response, or word that the write is queued.
    type Receipt;

    /// The service's own response.
    fn answered(&self, response: Res) -> Self::Receipt;

    /// Word that the write is queued under the idempotency key `id`.
    fn queued(&self, id: String) -> Self::Receipt;

    /// What the response to a direct write says.
    fn verdict(&self, response: &Res) -> Verdict;

    /// What an error says.
    fn error_verdict(&self, error: &(dyn Error + 'static)) -> Verdict;

    /// Reads the response to the delivery of `stored` to its end, as no caller will. Unless the
    /// write is applied, it gives the verdict and a few words for an operator.
    fn delivered(
        &self,
        stored: &[u8],
        response: Res,
    ) -> impl Future<Output = Result<(), (Verdict, String)>> + Send;
}
