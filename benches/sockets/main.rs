//! Three times the capacity over real sockets, against an axum server in a process of its own.

mod load;
mod server;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// A server process, which ends when this is dropped.
struct Server(Child, String);

impl Server {
    fn start(protection: &str, rounds: u64) -> Server {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut child = command
            .args(["serve", protection, &rounds.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Server(child, url)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|word| word == "serve") {
        return server::serve(args[1] == "seawall", args[2].parse().unwrap());
    }
    let rounds = server::rounds_in_5_ms();
    println!("| Handlers, at 3x | capacity | server | goodput | p99 |\n|---|--:|---|--:|--:|");
    for (name, path, callers) in
        [("wait on a pool of 16, 10 ms", "/pool", 32), ("CPU-bound, 5 ms", "/cpu", 8)]
    {
        let capacity = load::capacity(&(Server::start("none", rounds).1.clone() + path), callers);
        for protection in ["seawall", "none"] {
            let server = Server::start(protection, rounds);
            let (rate, p99) = load::open_loop(&(server.1.clone() + path), 3.0 * capacity);
            println!(
                "| {name} | {capacity:.0}/s | {protection} | {:.1}% | {} ms |",
                100.0 * rate / capacity,
                p99.as_millis()
            );
        }
    }
}
