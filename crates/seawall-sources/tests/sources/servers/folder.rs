use std::path::PathBuf;

use super::{Reach, Server};
use crate::support::*;

/// A folder for a rules file. Its outage is that it is moved away, as a volume is unmounted.
pub(crate) struct Folder(TempDir);

impl Folder {
    fn place(&self, is_mounted: bool) -> PathBuf {
        self.0.path().join(if is_mounted { "mounted" } else { "away" })
    }

    fn file(&self) -> PathBuf {
        self.place(self.place(true).exists()).join("rules.toml")
    }
}

impl Server for Folder {
    type Source = File;

    async fn start() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        fs::create_dir(folder.place(true)).unwrap();
        folder
    }

    fn source_at(address: &str) -> File {
        File::new(address)
    }

    async fn put(&self, text: &str) -> Instant {
        let sent = Instant::now();
        fs::write(self.file(), text).unwrap();
        sent
    }

    async fn delete(&self) {
        fs::remove_file(self.file()).unwrap();
    }

    async fn restart(&mut self) {}
}

impl Reach for Folder {
    fn address(&self) -> String {
        self.place(true).join("rules.toml").display().to_string()
    }

    fn kill(&mut self) {
        fs::rename(self.place(true), self.place(false)).unwrap();
    }

    fn admit(&self) {
        fs::rename(self.place(false), self.place(true)).unwrap();
    }
}
