//! The demo's machinery.

mod dependencies;
mod faults;
mod traffic;
mod unprotected;

use std::time::Duration;

use axum::Router;
use axum::extract::Path;
use axum::routing::post;
use axum::serve::ListenerExt;
use seawall::BoxError;
use seawall::admin::Admin;
use tokio::net::TcpListener;

use crate::callers::{PATIENCE, Seen};
use crate::service;
use dependencies::{Dependencies, Name};
use faults::Fault;
use traffic::Traffic;

const PHASE: Duration = Duration::from_secs(3);

type Build = fn(crate::Urls) -> Result<Router, BoxError>;

/// Serves `app` on a free loopback port, and returns its URL.
async fn host(app: Router) -> Result<String, BoxError> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(
        axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), app).into_future(),
    );
    Ok(url)
}

/// One catalog with dependencies of its own.
struct Shop {
    dependencies: Dependencies,
    traffic: Traffic,
}

impl Shop {
    async fn open(build: Build) -> Result<Shop, BoxError> {
        let dependencies = Dependencies::start().await?;
        let url = host(build(dependencies.urls.clone())?).await?;
        Ok(Shop { dependencies, traffic: Traffic::to(url)? })
    }

    /// Runs one phase, and waits until the shop is well again.
    async fn suffer(&self, name: Name, fault: Fault) -> Result<(Seen, Duration), BoxError> {
        self.dependencies.set(name, fault);
        let seen = self.traffic.drive(PHASE).await;
        self.dependencies.set(name, Fault::None);
        Ok((seen, self.traffic.await_recovery().await?))
    }
}

pub(crate) async fn compare() -> Result<(), BoxError> {
    let protected = |urls| service::app(&crate::wall()?, urls);
    let (with, without) = (Shop::open(protected).await?, Shop::open(unprotected::app).await?);
    println!(
        "{} requests a second for {PHASE:?} in each phase. Callers give up after {PATIENCE:?}.",
        traffic::RATE
    );
    println!(
        "Slow is {:?} a call, flaky fails {}% of calls, and dead refuses connections.\n",
        faults::SLOWNESS,
        faults::FLAKY_PERCENT
    );
    println!("{:23}{:9}{}  recovery", "phase", "Seawall", Seen::HEADING);

    let faults = |name| [Fault::Slow, Fault::Flaky, Fault::Dead].map(|fault| (name, fault));
    let healthy = [(Name::Metadata, Fault::None)];
    for (name, fault) in healthy.into_iter().chain(Name::ALL.into_iter().flat_map(faults)) {
        let (with, without) =
            tokio::try_join!(with.suffer(name, fault), without.suffer(name, fault))?;
        let phase = match fault {
            Fault::None => "all healthy".to_owned(),
            _ => format!("{name:?} {fault:?}").to_lowercase(),
        };
        println!("{phase:23}{:9}{}{:>8.1} s", "with", with.0, with.1.as_secs_f64());
        println!("{:23}{:9}{}{:>8.1} s", "", "without", without.0, without.1.as_secs_f64());
    }
    println!("\nfull: a personalized page.  degraded: a page in the default order.  refused: 503.");
    Ok(())
}

pub(crate) async fn serve() -> Result<(), BoxError> {
    tracing_subscriber::fmt().init();
    let dependencies = Dependencies::start().await?;
    let wall = crate::wall()?;
    let catalog = host(service::app(&wall, dependencies.urls.clone())?).await?;
    let inject = async move |Path((name, fault))| dependencies.set(name, fault);
    let control = host(Router::new().route("/{dependency}/{fault}", post(inject))).await?;
    println!("curl {catalog}/catalog\ncurl {catalog}/readyz");
    println!(
        "curl -X POST {control}/stock/dead   # metadata|stock|personalization / slow|flaky|dead|none"
    );
    println!("The dashboard is at {}", Admin::new(&wall).serve(0).await?.link());
    Ok(tokio::signal::ctrl_c().await?)
}
