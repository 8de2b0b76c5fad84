//! A real `redis-server` on a free loopback port.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use crate::ms;

/// A server that ends when this is dropped. Its methods block, and panic if they fail.
#[derive(Debug)]
pub struct RedisServer {
    process: Child,
    port: u16,
    options: Vec<String>,
    folder: TempDir,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).unwrap().port()
}

fn launch(port: u16, options: &[String], folder: &TempDir) -> Child {
    Command::new("redis-server")
        .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
        .args(options)
        .current_dir(folder)
        .stdout(Stdio::null())
        .spawn()
        .expect("this needs `redis-server` on PATH")
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let came_about = (0..2000).any(|_| holds() || (std::thread::sleep(ms(10)), false).1);
    assert!(came_about, "waited in vain until {what}");
}

impl RedisServer {
    /// The options that make it sync every write before it answers.
    pub const DURABLE: &[&str] = &["--appendonly", "yes", "--appendfsync", "always"];

    /// Starts a server with these further command-line `options`.
    pub fn start(options: &[&str]) -> RedisServer {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        let server =
            RedisServer { process: launch(port, &options, &folder), port, options, folder };
        server.await_listening();
        server
    }

    /// Starts a cluster of three masters, each with these further `options`.
    pub fn cluster(options: &[&str]) -> [RedisServer; 3] {
        let buses = [(); 3].map(|()| free_port().to_string());
        let nodes = buses.each_ref().map(|bus| {
            let clustered = ["--cluster-enabled", "yes", "--cluster-port", bus];
            RedisServer::start(&[&clustered, options].concat())
        });
        for (node, (first, last)) in nodes.iter().zip([(0, 5460), (5461, 10922), (10923, 16383)]) {
            node.run::<()>(&format!("CLUSTER ADDSLOTSRANGE {first} {last}"));
            node.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {}", nodes[0].port, buses[0]));
        }
        let is_whole =
            |node: &RedisServer| node.run::<String>("CLUSTER INFO").contains("cluster_state:ok");
        wait_until("the cluster is whole", || nodes.iter().all(is_whole));
        nodes
    }

    fn await_listening(&self) {
        wait_until("Redis listens", || {
            // It listens before it has loaded its data, and until then refuses to work.
            let ping = redis::Client::open(self.url())
                .and_then(|client| redis::cmd("PING").exec(&mut client.get_connection()?));
            ping.err().is_none_or(|error| error.code().is_some_and(|code| code != "LOADING"))
        });
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Runs a command whose words are separated by spaces.
    pub fn run<T: FromRedisValue>(&self, command: &str) -> T {
        let run = || -> RedisResult<T> {
            let mut connection = redis::Client::open(self.url())?.get_connection()?;
            redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).query(&mut connection)
        };
        run().unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// How many scripts it has been asked to run since it started.
    pub fn script_calls(&self) -> u64 {
        let stats: String = self.run("INFO commandstats");
        let calls = stats
            .lines()
            .find_map(|line| line.strip_prefix("cmdstat_evalsha:calls=")?.split(',').next());
        calls.map_or(0, |calls| calls.parse().unwrap())
    }

    /// Stops it dead, with its sockets open, or lets it go on.
    pub fn set_frozen(&self, frozen: bool) {
        let signal =
            format!("kill -s {} {}", if frozen { "STOP" } else { "CONT" }, self.process.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    }

    /// Ends it at once.
    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Starts it again on the same port and folder.
    pub fn restart(&mut self) {
        self.kill();
        self.process = launch(self.port, &self.options, &self.folder);
        self.await_listening();
    }
}

impl Drop for RedisServer {
    fn drop(&mut self) {
        self.kill();
    }
}
