//! The local files that rules name.

use std::path::{Path, PathBuf};

use super::Rules;

/// What a file is for.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileRole {
    Page,
    Queue,
}

impl Rules {
    /// Each file that they name, with its table.
    #[doc(hidden)]
    pub fn files_mut(&mut self) -> impl Iterator<Item = (FileRole, String, &mut PathBuf)> {
        let servers = self.server.iter_mut().map(|(name, it)| ("server", name, &mut it.fallback));
        let clients = self.client.iter_mut().map(|(name, it)| ("client", name, &mut it.fallback));
        let files = servers.chain(clients).flat_map(|(side, name, pages)| {
            let files = pages.iter_mut().filter_map(|page| page.file.as_mut());
            files.map(move |file| (FileRole::Page, format!("{side}.{name}.fallback"), file))
        });
        #[cfg(feature = "write-behind")]
        let files = files.chain(self.write_behind.iter_mut().filter_map(|(name, queue)| {
            Some((FileRole::Queue, format!("write_behind.{name}"), queue.file.as_mut()?))
        }));
        files
    }

    /// Makes the paths of files relative to `folder`.
    pub fn locate(&mut self, folder: &Path) {
        self.files_mut().for_each(|(.., file)| *file = folder.join(&file));
    }
}
