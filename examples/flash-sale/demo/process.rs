//! Starts and kills the shop's process.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;

use clap::ValueEnum;
use seawall::BoxError;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::Build;

pub(super) struct Process {
    build: Build,
    directory: PathBuf,
    child: Option<Child>,
    /// `None` while the shop is down.
    pub(super) address: watch::Sender<Option<SocketAddr>>,
}

impl Process {
    pub(super) fn new(build: Build, directory: PathBuf) -> Process {
        Process { build, directory, child: None, address: watch::Sender::new(None) }
    }

    /// Waits until the shop is open, and says how many orders it found in its queue.
    pub(super) async fn start(&mut self) -> Result<u64, BoxError> {
        let build = self.build.to_possible_value().expect("no build is hidden");
        let mut child = Command::new(std::env::current_exe()?)
            .args(["--shop", build.get_name()])
            .current_dir(&self.directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let line = output.lines().next_line().await?.unwrap_or_default();
        let (address, recovered) = line.split_once(' ').ok_or("the shop did not open")?;
        self.child = Some(child);
        self.address.send_replace(Some(address.parse()?));
        Ok(recovered.parse()?)
    }

    /// Sends SIGKILL, and waits for the end.
    pub(super) async fn kill(&mut self) -> Result<(), BoxError> {
        self.address.send_replace(None);
        Ok(self.child.take().ok_or("the shop is not running")?.kill().await?)
    }
}
