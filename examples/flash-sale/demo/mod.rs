//! The demo's machinery.

mod audit;
mod buyers;
mod child;
mod crowd;
mod line;
mod process;
mod unprotected;

use std::time::Duration;

use futures_util::future::join_all;
use seawall::BoxError;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::ITEMS;
use crate::callers::{PATIENCE, Seen};
use crate::database::{self, Database};
pub(crate) use child::{Build, serve};
use crowd::Kind;
use line::Line;
use process::Process;

/// The crowd comes this long before the sale opens.
const LEAD: Duration = Duration::from_secs(2);
const SALE: Duration = Duration::from_secs(10);
/// Buyers never give up, so a shop that is stuck would keep the demo running.
const LONGEST_RUN: Duration = Duration::from_secs(240);

pub(crate) async fn compare(buyers: u32) -> Result<(), BoxError> {
    println!("{buyers} buyers come for {ITEMS} items within {SALE:?}, the crowd {LEAD:?} earlier.");
    println!("Each kind of traffic has {} connections.", line::CONNECTIONS);
    let runs = [
        ("without Seawall", Build::Unprotected, None),
        ("with Seawall", Build::Protected, None),
        ("with Seawall, killed", Build::Protected, Some(ITEMS * 2 / 5)),
    ];
    for (title, build, kill_at) in runs {
        println!("\n{title:22}{}", Seen::HEADING);
        timeout(LONGEST_RUN, run(build, buyers, kill_at))
            .await
            .map_err(|_| "the shop is stuck")??;
    }
    println!("\ndegraded: a stale or prepared page, marked as such.  refused: 503.");
    println!("too slow: no answer within {PATIENCE:?}. Buyers then keep asking, and others leave.");
    Ok(())
}

/// One sale in a new shop, which is killed when `kill_at` buyers have won.
async fn run(build: Build, buyers: u32, kill_at: Option<u32>) -> Result<(), BoxError> {
    let directory = tempfile::tempdir()?;
    let database = Database::open(directory.path().join(database::FILE))?;
    database.create().await?;
    let mut shop = Process::new(build, directory.path().into());
    shop.start().await?;

    let (line, wins) = (Line::to(&shop), watch::Sender::new(0));
    let crowd = join_all(Kind::ALL.map(|kind| kind.throng(Line::to(&shop), LEAD + SALE)));
    let crowd = async { Ok::<_, BoxError>((crowd.await, database.pages_reported().await?)) };
    let sale = async {
        sleep(LEAD).await;
        let pages = database.pages_reported().await?;
        Ok((buyers::rush(line.clone(), buyers, SALE, &wins).await?, pages))
    };
    let ((crowd, pages_after), (sale, pages_before), crash) =
        tokio::try_join!(crowd, sale, crash(&mut shop, kill_at, &wins))?;

    println!("  {:20}{}\n  {:20}{}", "buyers: won", sale.winners, "buyers: sold out", sale.losers);
    for (kind, seen) in Kind::ALL.iter().zip(crowd) {
        println!("  {:20}{seen}", kind.name());
    }
    println!("  {:20}{:>9}", "report pages", pages_after - pages_before);
    crash.inspect(|story| println!("  {story}"));
    let recovery = audit::await_recovery(&line, &database).await?;
    println!("  {recovery:.1?} after the sale, every answer is full again and the report runs.");

    if build == Build::Protected {
        audit::await_drain(&line).await?;
    }
    shop.kill().await?;
    audit::check(&sale.promised, &database.orders().await?)
}

/// Kills and restarts the shop, if it is to be, and tells how that went.
async fn crash(
    shop: &mut Process,
    kill_at: Option<u32>,
    wins: &watch::Sender<u32>,
) -> Result<Option<String>, BoxError> {
    let Some(kill_at) = kill_at else { return Ok(None) };
    wins.subscribe().wait_for(|&wins| wins >= kill_at).await?;
    let killed = Instant::now();
    shop.kill().await?;
    let won = *wins.borrow();
    let recovered = shop.start().await?;
    Ok(Some(format!(
        "SIGKILL when {won} had won. It drained {recovered} queued orders and was open {:.1?} later.",
        killed.elapsed()
    )))
}
