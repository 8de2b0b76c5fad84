//! What the suite needs of each place that keeps rules.

mod consul;
mod folder;
mod nacos;
mod redis;
mod zookeeper;

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

pub(crate) use consul::ConsulServer;
pub(crate) use folder::Folder;
pub(crate) use nacos::NacosServer;
pub(crate) use redis::RedisServer;
pub(crate) use zookeeper::ZooKeeperServer;

use crate::certificates::Certificates;
use crate::relay::{Flow, Relay};
use crate::support::*;

pub(crate) const PASSWORD: &str = "open-sesame&1";

/// The way from followers to a server.
pub(crate) trait Reach {
    fn address(&self) -> String;
    /// Ends the server, and keeps followers away until [`Reach::admit`].
    fn kill(&mut self);
    fn admit(&self);
}

pub(crate) trait Server: Reach {
    type Source: Source + std::fmt::Debug;

    async fn start() -> Self;
    fn source_at(address: &str) -> Self::Source;
    /// Writes the document as a person would, with the server's own tools, and tells when the write
    /// was sent.
    async fn put(&self, text: &str) -> Instant;
    async fn delete(&self);
    async fn restart(&mut self);

    fn source(&self) -> Self::Source {
        Self::source_at(&self.address())
    }
}

pub(crate) trait Centre: Server {
    fn relay(&self) -> &Relay;
    fn stop(&mut self);

    /// Starts a server that demands a client certificate and [`PASSWORD`], and gives what makes a
    /// source for it and keeps it running.
    async fn secured(certificates: &Certificates) -> impl Fn(Tls, &str) -> Self::Source;
}

impl<C: Centre> Reach for C {
    fn address(&self) -> String {
        self.relay().address()
    }

    fn kill(&mut self) {
        self.stop();
        self.relay().set(Flow::Cut);
    }

    fn admit(&self) {
        self.relay().set(Flow::Open);
    }
}

pub(crate) fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().timeout(secs(20)).build().unwrap()
}

async fn succeeds(request: reqwest::RequestBuilder) -> bool {
    request.send().await.is_ok_and(|answer| answer.status().is_success())
}

/// A program in a folder of its own, which ends when this is dropped.
struct Process {
    command: Command,
    child: Child,
    _folder: TempDir,
}

impl Process {
    fn start(mut command: Command, folder: TempDir) -> Process {
        command.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null());
        let child = command.spawn().unwrap_or_else(|error| {
            panic!("{:?}: {error}; `source .ci/install` provides it", command.get_program())
        });
        Process { command, child, _folder: folder }
    }

    fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
