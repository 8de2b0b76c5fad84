//! Servers under `wrk` and `h2load`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use axum::Router;
use seawall::Seawall;
use tokio::time::Instant;

use crate::hosts::{Host, app, app_doing};
use crate::pairs::Pair;

const PIPELINING: &str = "
    function init() batch = wrk.format():rep(4) end
    function request() return batch end";

fn run(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    String::from_utf8(output.stdout).unwrap()
}

fn figure(text: Option<&str>, report: &str) -> f64 {
    text.and_then(|it| it.parse().ok()).unwrap_or_else(|| panic!("no figure in: {report}"))
}

/// One second of 64 connections. Every answer must be a success.
pub(crate) fn wrk(server: SocketAddr) -> f64 {
    wrk_with(server, &[])
}

fn wrk_with(server: SocketAddr, options: &[&str]) -> f64 {
    let url = format!("http://{server}/items/7");
    let report = run("wrk", &[&["-t1", "-c64", "-d1s"], options, &[&url]].concat());
    assert!(!report.contains("Non-2xx") && !report.contains("errors"), "{report}");
    let after = report.split_once("Requests/sec:").map(|it| it.1);
    figure(after.and_then(|it| it.split_whitespace().next()), &report)
}

fn h2load(server: SocketAddr, message: &Path) -> f64 {
    let (url, message) = (format!("http://{server}/test.Echo/Say"), message.to_str().unwrap());
    let grpc = ["-Hcontent-type: application/grpc", "-Hte: trailers", "-d", message];
    let report = run("h2load", &[&["-n40000", "-c4", "-m16", &url], &grpc[..]].concat());
    assert!(report.contains(" 0 failed"), "{report}");
    figure(report.split_once(" req/s").and_then(|it| it.0.rsplit(' ').next()), &report)
}

/// hyper alone answers faster than wrk asks. It then spends its spare time on smaller batches of
/// events, so it still looks busy, and added work only takes the place of those. Asking for several
/// answers at once spares wrk most of its system calls, and the server sets the pace.
fn under_pipelining_wrk(host: Host, servers: [SocketAddr; 2]) -> Pair {
    let mut script = tempfile::NamedTempFile::new().unwrap();
    script.write_all(PIPELINING.as_bytes()).unwrap();
    Pair::serving(move |with| {
        let _serving = &host;
        wrk_with(servers[usize::from(with)], &["-s", script.path().to_str().unwrap()])
    })
}

/// Compares `changed` with the bare app.
pub(crate) fn axum_beside(changed: Router) -> Pair {
    let host = Host::new();
    let servers = [host.axum(app()), host.axum(changed)];
    Pair::serving(move |with| {
        let _serving = &host;
        wrk(servers[usize::from(with)])
    })
}

pub(crate) fn noise() -> Pair {
    axum_beside(app())
}

/// A known cost. If it does not show, then neither can Seawall's.
fn spin() {
    let began = Instant::now();
    while began.elapsed() < Duration::from_nanos(500) {}
}

pub(crate) fn axum_control() -> Pair {
    axum_beside(app_doing(spin))
}

pub(crate) fn hyper_control() -> Pair {
    let host = Host::new();
    let servers = [host.hyper(None), host.hyper_doing(spin, None)];
    under_pipelining_wrk(host, servers)
}

pub(crate) fn axum() -> Pair {
    axum_beside(app().layer(Seawall::new().server("bench")))
}

pub(crate) fn hyper() -> Pair {
    let host = Host::new();
    let servers = [host.hyper(None), host.hyper(Some(Seawall::new().server("bench")))];
    under_pipelining_wrk(host, servers)
}

pub(crate) fn tonic() -> Pair {
    let (host, layer) = (Host::new(), Seawall::new().server("bench"));
    let servers = [host.tonic(None), host.tonic(Some(layer.clone()))];
    let mut message = tempfile::NamedTempFile::new().unwrap();
    message.write_all(b"\0\0\0\0\x07\x0a\x05hello").unwrap();
    Pair::serving(move |with| {
        let _serving = &host;
        let rate = h2load(servers[usize::from(with)], message.path());
        // To h2load, a gRPC rejection is a 200.
        assert_eq!(layer.resource().snapshot().count("shed", seawall::Event::Rejected), 0);
        rate
    })
}
