//! What a store is asked, and what it answers.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use seawall_core::BoxError;

use crate::{Algorithm, Quota};

/// A request for tokens.
#[derive(Clone)]
#[non_exhaustive]
pub struct LeaseRequest {
    /// Names the resource and the limit. It is the same in every process.
    pub limit: Arc<str>,
    /// The key's text, if the limit and the call have one. It must not be stored as it is.
    pub key: Option<Box<[u8]>>,
    /// How the rate is kept.
    pub algorithm: Algorithm,
    /// The numbers.
    pub quota: Quota,
    /// Fewer tokens than this are of no use.
    pub least: u64,
    /// How many tokens are wanted. Zero only looks.
    pub most: u64,
    /// How many tokens to give back first.
    pub refund: u64,
}

/// A store's answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grant {
    /// The tokens that were taken: none, or from `least` to `most`.
    pub tokens: u64,
    /// The tokens that are left.
    pub remaining: u64,
    /// How long until there are `least` tokens again.
    pub next: Duration,
}

/// Keeps the usage of shared limits, atomically and on its own clock.
pub trait Store: Send + Sync + 'static {
    /// Takes as many of the tokens as there are. The future may be dropped at any point.
    fn lease(
        &self,
        ask: LeaseRequest,
    ) -> Pin<Box<dyn Future<Output = Result<Grant, BoxError>> + Send + '_>>;
}
