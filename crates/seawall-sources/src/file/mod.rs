//! Rules in a local file.

mod reader;
mod replace;
#[cfg_attr(not(target_os = "linux"), path = "no_writers.rs")]
mod writers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use seawall_core::BoxError;
use seawall_stack::Format;
use tokio::time::sleep;

use crate::source::digest;
use crate::task::blocking;
use crate::{Content, Origin, Source, Stored};
use reader::Reader;

/// Looking at the path sees what notifications miss: swapped links, a replaced folder, NFS.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// How often a read tries to find the file at rest, before the wait is reported.
const TRIES: usize = 10;

/// A rules file, which is followed through renames, swapped links and a replaced folder.
///
/// ```no_run
/// # use seawall_sources::{File, LiveRules};
/// # async fn run() -> Result<(), seawall_sources::FollowError> {
/// let wall = seawall_stack::Seawall::new();
/// LiveRules::follow(&wall, File::new("rules.toml")).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct File {
    path: Arc<Path>,
    format: Option<Format>,
    reader: Arc<Mutex<Reader>>,
}

fn version_of(content: &Content) -> String {
    match content {
        Content::Missing => "missing".into(),
        Content::TooLarge => "too large".into(),
        Content::Bytes(bytes) => digest(bytes),
    }
}

impl File {
    /// The file at `path`. The files that its rules name are relative to its folder.
    pub fn new(path: impl Into<PathBuf>) -> File {
        File { path: path.into().into(), format: None, reader: Arc::default() }
    }

    /// Says what language it is in. By default its name tells, or else it is TOML.
    #[must_use]
    pub fn format(self, format: Format) -> File {
        File { format: Some(format), ..self }
    }

    async fn with_reader<T: Send + 'static>(&self, work: fn(&mut Reader, &Path) -> T) -> T {
        let (reader, path) = (self.reader.clone(), self.path.clone());
        blocking(move || work(&mut reader.lock(), &path)).await
    }
}

impl Source for File {
    fn origin(&self) -> Origin {
        let origin = Origin::new("file", self.path.display().to_string());
        let folder = Some(self.path.parent().unwrap_or(&self.path).into());
        Origin { folder, ..origin.or_in(self.format) }
    }

    async fn read(&self) -> Result<Stored, BoxError> {
        for _ in 0..TRIES {
            if let Some(content) = self.with_reader(Reader::read_at_rest).await? {
                return Ok(Stored { version: version_of(&content), content });
            }
        }
        Err("it is still being written".into())
    }

    async fn changed(&self, seen: &str) -> Result<(), BoxError> {
        loop {
            sleep(LOOK_EVERY).await;
            if self.with_reader(Reader::unchanged_version).await.as_deref() != Some(seen) {
                return Ok(());
            }
        }
    }

    async fn replace(&self, seen: &str, text: &str) -> Result<bool, BoxError> {
        let (path, seen, text) = (self.path.clone(), seen.to_owned(), text.to_owned());
        Ok(blocking(move || replace::replace(&path, &seen, &text)).await?)
    }
}
