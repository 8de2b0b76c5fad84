//! The protocol of writes that are plain values.

use std::error::Error;
use std::fmt::{self, Display, Write};
use std::sync::Arc;

use seawall_core::key::{KeyText, stable_hash};
use seawall_core::protocol::{Protocol, Receipts, Writes};
use seawall_core::{BoxError, Plain, Verdict};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What became of a typed write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written<T> {
    /// It went straight through, with this result.
    Applied(T),
    /// It is durable in the queue.
    Queued {
        /// The idempotency key that it will be delivered with.
        id: String,
    },
}

impl<T> Written<T> {
    /// Whether it is yet to be applied.
    pub fn is_queued(&self) -> bool {
        matches!(self, Written::Queued { .. })
    }
}

type KeyOf<W> = dyn Fn(&W) -> Option<u64> + Send + Sync;

/// The protocol in which every request is a write of type `W`. It is stored as JSON, so that a
/// later release of `W` with a new optional field still reads the backlog.
pub struct Typed<W, P = Plain> {
    key: Arc<KeyOf<W>>,
    protocol: P,
}

impl<W> Typed<W> {
    /// Writes with the same `key` are applied in order. Those with none are in no order.
    pub fn new<K: Display>(key: impl Fn(&W) -> Option<K> + Send + Sync + 'static) -> Typed<W> {
        let hash = move |write: &W| {
            let mut text = KeyText::default();
            write!(text, "{}", key(write)?).ok()?;
            Some(stable_hash(text.as_bytes(), 0))
        };
        Typed { key: Arc::new(hash), protocol: Plain::new() }
    }

    /// Has `protocol` read the results, such as a [`Plain`] that knows the caller's errors.
    pub fn protocol<P>(self, protocol: P) -> Typed<W, P> {
        Typed { key: self.key, protocol }
    }
}

impl<W, P> Writes for Typed<W, P>
where
    W: Serialize + DeserializeOwned + Clone + Send + 'static,
    P: Clone + Send + Sync + 'static,
{
    type Request = W;
    type Kept = W;

    fn is_write(&self, _: &W) -> bool {
        true
    }

    fn order_key(&self, write: &W) -> Option<u64> {
        (self.key)(write)
    }

    fn keep(&self, write: &mut W, _: u64) -> Option<W> {
        Some(write.clone())
    }

    fn again(&self, kept: W) -> Option<W> {
        Some(kept)
    }

    async fn encode(&self, write: W, _: u64) -> Result<Option<Vec<u8>>, BoxError> {
        let bytes = serde_json::to_vec(&write)?;
        // Some values, such as NaN, encode but do not come back. Only now can the caller be told.
        let lossy = |why: String| format!("the write would not survive being stored: {why}");
        let back: W = serde_json::from_slice(&bytes).map_err(|error| lossy(error.to_string()))?;
        // Others come back changed. Their sizes in a format that keeps the difference show it.
        let size = |write| {
            postcard::serialize_with_flavor(write, postcard::ser_flavors::Size::default()).ok()
        };
        if size(&write) != size(&back) {
            return Err(
                lossy("JSON changes it, as it does `Some(None)` or `Some(NaN)`".into()).into()
            );
        }
        Ok(Some(bytes))
    }

    fn decode(&self, stored: &[u8], _: &str) -> Result<W, BoxError> {
        Ok(serde_json::from_slice(stored)?)
    }
}

impl<W, P: Protocol<Res>, Res: Send> Receipts<Res> for Typed<W, P>
where
    Self: Writes,
{
    type Receipt = Written<Res>;

    fn answered(&self, response: Res) -> Written<Res> {
        Written::Applied(response)
    }

    fn queued(&self, id: String) -> Written<Res> {
        Written::Queued { id }
    }

    fn verdict(&self, response: &Res) -> Verdict {
        self.protocol.classify(response)
    }

    fn error_verdict(&self, error: &(dyn Error + 'static)) -> Verdict {
        self.protocol.classify_error(error)
    }

    async fn delivered(&self, _: &[u8], response: Res) -> Result<(), (Verdict, String)> {
        match self.verdict(&response) {
            verdict if verdict.caller_error => Err((verdict, "the write was refused".into())),
            verdict if verdict.outcome == seawall_core::Outcome::Success => Ok(()),
            verdict => Err((verdict, verdict.outcome.to_string())),
        }
    }
}

impl<W, P: Clone> Clone for Typed<W, P> {
    fn clone(&self) -> Self {
        Typed { key: self.key.clone(), protocol: self.protocol.clone() }
    }
}

impl<W, P> fmt::Debug for Typed<W, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Typed")
    }
}
