//! Rules that last as long as the process.

use std::sync::Arc;

use seawall_core::BoxError;
use seawall_stack::Format;
use tokio::sync::watch;

use crate::source::digest;
use crate::{Content, Origin, Source, Stored};

/// A source in this process's memory, for tests and for rules that arrive by means of your own.
///
/// Clones are the same source. The default holds nothing.
#[derive(Clone, Debug)]
pub struct Memory {
    stored: Arc<watch::Sender<Stored>>,
    format: Option<Format>,
}

fn holding(text: &str) -> Stored {
    Stored { content: Content::Bytes(text.into()), version: digest(text.as_bytes()) }
}

fn nothing() -> Stored {
    Stored { content: Content::Missing, version: String::new() }
}

impl Default for Memory {
    fn default() -> Memory {
        Memory { stored: watch::Sender::new(nothing()).into(), format: None }
    }
}

impl Memory {
    /// A source that holds `text`.
    pub fn new(text: impl AsRef<str>) -> Memory {
        let memory = Memory::default();
        memory.set(text);
        memory
    }

    /// Says what language its rules are in. The default is TOML.
    #[must_use]
    pub fn format(self, format: Format) -> Memory {
        Memory { format: Some(format), ..self }
    }

    /// Makes it hold `text`, unchecked, as a person who edits a file would.
    pub fn set(&self, text: impl AsRef<str>) {
        self.stored.send_replace(holding(text.as_ref()));
    }

    /// Makes it hold nothing.
    pub fn clear(&self) {
        self.stored.send_replace(nothing());
    }
}

impl Source for Memory {
    fn origin(&self) -> Origin {
        Origin { lasts: false, ..Origin::new("memory", "this process").or_in(self.format) }
    }

    async fn read(&self) -> Result<Stored, BoxError> {
        Ok(self.stored.borrow().clone())
    }

    async fn changed(&self, seen: &str) -> Result<(), BoxError> {
        self.stored.subscribe().wait_for(|stored| stored.version != seen).await?;
        Ok(())
    }

    async fn replace(&self, seen: &str, text: &str) -> Result<bool, BoxError> {
        Ok(self.stored.send_if_modified(|stored| {
            (stored.version == seen).then(|| *stored = holding(text)).is_some()
        }))
    }
}
