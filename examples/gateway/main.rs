//! A streaming reverse proxy, which puts Seawall's limits in front of a service in any language.

mod callers;
mod headers;
mod proxy;
#[cfg(test)]
mod tests;
mod unread;
mod upstream;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use seawall::admin::Admin;
use seawall::sources::{File, LiveRules};
use seawall::{BoxError, Seawall};
use tokio::net::TcpListener;

use upstream::Upstream;

/// Forwards HTTP requests through `server.gateway` and `client.upstream`.
#[derive(Parser)]
struct Args {
    /// The address to listen on.
    #[arg(long, default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where requests go, such as http://127.0.0.1:9000.
    #[arg(long)]
    upstream: Upstream,
    /// A TOML, YAML or JSON file with [server.gateway] and [client.upstream] tables. Changes to it
    /// apply at once.
    #[arg(long)]
    rules: Option<PathBuf>,
    /// Serves the dashboard here: a port on loopback, or HOST:PORT. Its token is SEAWALL_TOKEN, or
    /// else a new one.
    #[arg(long, value_name = "ADDR")]
    admin: Option<String>,
}

/// Returns what to tell the operator, which has the token only if they do not know it.
async fn serve_dashboard(wall: &Seawall, address: &str) -> Result<String, BoxError> {
    let token = std::env::var_os("SEAWALL_TOKEN");
    let admin = match &token {
        Some(token) => Admin::new(wall).token(token.to_string_lossy())?,
        None => Admin::new(wall),
    };
    let server = admin.serve(address).await;
    let server = server.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    Ok(if token.is_some() { format!("http://{}/", server.address()) } else { server.link() })
}

/// Ends on SIGTERM. Ctrl-C is left to end the process at once.
async fn told_to_stop() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate()).expect("SIGTERM can be caught").recv().await;
    }
    #[cfg(not(unix))]
    std::future::pending().await
}

async fn run(args: Args, say: impl Fn(String)) -> Result<(), BoxError> {
    let wall = Seawall::new();
    if let Some(path) = args.rules {
        LiveRules::follow(&wall, File::new(path)).await?;
    }
    let app = proxy::app(&wall, args.upstream);
    if let Some(unused) = wall.unused_rules().first() {
        return Err(format!(
            "[{unused}] is not used: the tables are [server.gateway] and [client.upstream]"
        )
        .into());
    }
    let listener = TcpListener::bind(args.listen).await;
    let listener =
        listener.map_err(|error| format!("cannot listen on {}: {error}", args.listen))?;
    say(format!("listening on http://{}", listener.local_addr()?));
    if let Some(address) = args.admin {
        say(format!("dashboard at {}", serve_dashboard(&wall, &address).await?));
    }
    callers::serve(listener, app, told_to_stop()).await;
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let result = run(Args::parse(), |line| println!("{line}"))
        .await
        .inspect_err(|error| eprintln!("error: {error}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
