//! What a place that keeps rules must be able to do.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use seawall_core::BoxError;
use seawall_stack::Format;

/// A place that keeps one rules document.
///
/// [`LiveRules`](crate::LiveRules) does the retrying, the time limits and the checking. Any of
/// these futures may be dropped, and errors are shown, so they must hold no secrets.
pub trait Source: Send + Sync + 'static {
    /// What and where it is.
    fn origin(&self) -> Origin;

    /// What it holds now, which is never older than what [`replace`](Self::replace) last wrote.
    fn read(&self) -> impl Future<Output = Result<Stored, BoxError>> + Send;

    /// Waits until it may hold something other than the version `seen`, which may be so already.
    fn changed(&self, seen: &str) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Writes `text` if it still holds the version `seen`, and tells whether it did.
    fn replace(
        &self,
        seen: &str,
        text: &str,
    ) -> impl Future<Output = Result<bool, BoxError>> + Send;

    /// Lets go of any connection, as a call has failed or has taken too long.
    fn disconnect(&self) {}
}

/// What and where a [`Source`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// Such as "file" or "redis".
    pub kind: &'static str,
    /// Its address and key, without secrets.
    pub place: String,
    /// The language of its rules.
    pub format: Format,
    /// Whether what is saved outlasts this process.
    pub lasts: bool,
    /// The folder of a local file. Its rules may name any file, relative to this folder.
    pub folder: Option<PathBuf>,
}

impl Origin {
    /// A lasting source, whose format is told by the ending of `place`, or else is TOML.
    pub fn new(kind: &'static str, place: impl Into<String>) -> Origin {
        let place = place.into();
        let format = Format::of_file(&place).unwrap_or_default();
        Origin { kind, place, format, lasts: true, folder: None }
    }

    /// The same, in `format` if there is one.
    pub(crate) fn or_in(self, format: Option<Format>) -> Origin {
        Origin { format: format.unwrap_or(self.format), ..self }
    }
}

/// What a [`Source`] held at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The document.
    pub content: Content,
    /// Whatever the source needs to tell this state from later ones, even if nothing is there.
    pub version: String,
}

/// The document in a [`Source`].
#[derive(Clone, PartialEq, Eq)]
pub enum Content {
    /// There is no such file or key.
    Missing,
    /// It is too large to be rules, and was not read.
    TooLarge,
    /// Its bytes, which have not been checked.
    Bytes(Vec<u8>),
}

impl std::fmt::Debug for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Content::Missing => f.write_str("Missing"),
            Content::TooLarge => f.write_str("TooLarge"),
            // Rules may hold secrets.
            Content::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
        }
    }
}

type Answer<'a, T> = BoxFuture<'a, Result<T, BoxError>>;

/// A [`Source`] of any type.
pub(crate) trait AnySource: Send + Sync {
    fn any_read(&self) -> Answer<'_, Stored>;
    fn any_changed<'a>(&'a self, seen: &'a str) -> Answer<'a, ()>;
    fn any_replace<'a>(&'a self, seen: &'a str, text: &'a str) -> Answer<'a, bool>;
    fn any_disconnect(&self);
}

impl<S: Source> AnySource for S {
    fn any_read(&self) -> Answer<'_, Stored> {
        Box::pin(self.read())
    }

    fn any_changed<'a>(&'a self, seen: &'a str) -> Answer<'a, ()> {
        Box::pin(self.changed(seen))
    }

    fn any_replace<'a>(&'a self, seen: &'a str, text: &'a str) -> Answer<'a, bool> {
        Box::pin(self.replace(seen, text))
    }

    fn any_disconnect(&self) {
        self.disconnect();
    }
}

/// A short name for `bytes`, which is the same in every process.
pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes))
}
