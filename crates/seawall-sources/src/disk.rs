//! Reading and writing whole files.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use seawall_stack::document::LARGEST;

use crate::Content;

/// The file at `path`, if there is one.
pub(crate) fn open(path: &Path) -> io::Result<Option<fs::File>> {
    // Opening a pipe could block for ever.
    let opened = fs::metadata(path).and_then(|metadata| match metadata.is_file() {
        true => fs::File::open(path),
        false => Err(io::Error::other("it is not a regular file")),
    });
    match opened {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

pub(crate) fn content(file: Option<&fs::File>) -> io::Result<Content> {
    let Some(file) = file else { return Ok(Content::Missing) };
    let mut bytes = Vec::new();
    file.take(LARGEST as u64 + 1).read_to_end(&mut bytes)?;
    Ok(if bytes.len() > LARGEST { Content::TooLarge } else { Content::Bytes(bytes) })
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A complete file beside `path`, which only its owner can read, ready to be renamed to `path`.
pub(crate) fn draft(path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let mut draft = tempfile::Builder::new().prefix(".seawall-").tempfile_in(folder_of(path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Makes a rename to `path` outlast a power cut, where folders can be synced.
pub(crate) fn sync_folder(path: &Path) {
    let _ = fs::File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}

/// Replaces the file at `path` in one step, with one that only its owner can read.
pub(crate) fn write_privately(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    draft(path, text)?.persist(path)?;
    sync_folder(path);
    Ok(())
}
