//! A streaming reverse proxy, which puts Seawall's limits in front of a service in any language.

mod proxy;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use seawall::{BoxError, Seawall};
use tokio::net::TcpListener;

use proxy::Upstream;

/// Forwards HTTP requests through `server.gateway` and `client.upstream`.
#[derive(Parser)]
struct Args {
    /// The address to listen on.
    #[arg(long, default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where requests go, such as http://127.0.0.1:9000.
    #[arg(long)]
    upstream: Upstream,
    /// A TOML file with [server.gateway] and [client.upstream] tables.
    #[arg(long)]
    rules: Option<PathBuf>,
}

async fn run(args: Args) -> Result<(), BoxError> {
    let wall = args.rules.map_or_else(|| Ok(Seawall::new()), Seawall::from_file)?;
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
    println!("listening on http://{}", listener.local_addr()?);
    Ok(proxy::serve(listener, app).await?)
}

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let result = run(Args::parse()).await.inspect_err(|error| eprintln!("error: {error}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
