//! One row on one host: alternating rounds of bare and protected calls, on a runtime of their own.

use std::time::Duration;

use seawall::Seawall;
use seawall_testkit::RedisServer;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::backend::{Backend, Mood};
use crate::hosts::{Caller, Host, caller};
use crate::inputs::Shape;
use crate::load::Load;
use crate::quartiles::quartiles;
use crate::row::{NAME, Row};
use crate::wait::wait_until;

/// A debug build only checks the claims.
const ROUNDS: usize = if cfg!(debug_assertions) { 2 } else { 21 };
/// No further round begins after this long.
const PATIENCE: Duration = Duration::from_millis(600);

pub(crate) struct Cell {
    pub(crate) shown: f64,
    pub(crate) bare: f64,
    /// Three rounds in four cost at least this much more than the host's own part.
    pub(crate) gap: f64,
}

/// Fails if the calls do not end as the row claims.
pub(crate) fn measure(row: &'static Row, host: Host, threads: u64) -> Result<Cell, String> {
    let redis = row.rules.contains("REDIS").then(|| RedisServer::start(RedisServer::DURABLE));
    let folder = tempfile::tempdir().unwrap();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(threads as usize).enable_all().build().unwrap();
    let _context = runtime.enter();

    let side = if host.is_server() { "server" } else { "client" };
    let rules = format!("[{side}.{NAME}]\n{}", row.rules)
        .replace("REDIS", &redis.as_ref().map(RedisServer::url).unwrap_or_default())
        .replace("FOLDER", folder.path().to_str().unwrap());
    let wall = Seawall::from_toml(rules).map_err(|error| error.to_string())?.allow_faults();
    let _prepared = (row.prepare)(&wall, host);
    let mut loads = [None, Some(&wall)].map(|wall| warmed(row, host, threads, wall));

    let (counted, before) = (count(row, &wall), loads[1].tally);
    let (began, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < ROUNDS && began.elapsed() < PATIENCE {
        let mut round = [0.0; 2];
        for turn in [rounds.len() % 2, 1 - rounds.len() % 2] {
            round[turn] = loads[turn].round();
        }
        rounds.push(round);
    }

    let [bare, after] = loads.each_ref().map(|load| load.tally);
    let (calls, successes) = (after.calls - before.calls, after.successes - before.successes);
    let holds = |what: &str, times: u64| match times as f64 >= calls as f64 * row.share {
        true => Ok(()),
        false => Err(format!("{times} of {calls} calls {what}")),
    };
    assert_eq!(bare.successes, bare.calls, "a bare call failed on {}", host.name());
    match row.succeeds {
        true => holds("succeeded", successes)?,
        false => holds("failed", calls - successes)?,
    }
    if let Some(claim) = row.counts {
        holds(&format!("counted as {claim:?}"), count(row, &wall) - counted)?;
    }

    let added = quartiles(rounds.iter().map(|[bare, protected]| protected - bare));
    let [bare, whole] = [0, 1].map(|side| quartiles(rounds.iter().map(|round| round[side])));
    // A client that answers by itself leaves its transport nothing to do.
    let gap = if row.is_whole && host.has_sockets() { whole[0] } else { added[0] };
    Ok(Cell { shown: if row.is_whole { whole[1] } else { added[1] }, bare: bare[1], gap })
}

fn count(row: &Row, wall: &Seawall) -> u64 {
    let Some((stage, event)) = row.counts else { return 0 };
    wall.registry().snapshot().iter().map(|resource| resource.count(stage, event)).sum()
}

fn warmed(row: &'static Row, host: Host, threads: u64, wall: Option<&Seawall>) -> Load {
    let backend = Backend::new();
    // Several calls for each wake-up of a thread make sockets cheaper and steadier.
    let tasks = threads * if host.has_sockets() && row.shape != Shape::Large { 8 } else { 1 };
    let (caller, users, tally) =
        (host.caller(row, wall.cloned(), backend), row.users, <_>::default());
    let mut load = Load { caller, around: |it| it, users, tasks, gate: None, tally };
    let moods = if wall.is_some() { row.moods } else { [Mood::Well; 2] };
    if wall.is_some() {
        load.around = row.around;
    }

    backend.set(moods[0]);
    if moods[0] == Mood::Keeping {
        let caller = load.caller.clone();
        tokio::spawn(async move { caller.call(0).await });
        wait_until(|| backend.mood() == Mood::Well);
    }
    load.run(if wall.is_some() { row.warm_up } else { row.warm_up.min(200) });
    if moods[1] != Mood::Keeping {
        backend.set(moods[1]);
    }

    if let Some(waiters) = row.waiters.filter(|_| wall.is_some() || !row.is_whole) {
        (load.tasks, load.gate) = (waiters, (waiters > 100).then_some(backend));
        if wall.is_none() && !host.is_server() {
            load.caller = one_at_a_time(load.caller);
        }
        // The first round pays for the waiters' memory and connections, and may be the only one.
        if load.gate.is_some() {
            load.run(waiters);
        }
    }
    load
}

/// A bare client's waiters wait for tokio's semaphore, or each would need a connection.
fn one_at_a_time(inner: Caller) -> Caller {
    caller((inner, Semaphore::new(1)), |(inner, turn), user| {
        Box::pin(async move {
            let _turn = turn.acquire().await;
            inner.call(user).await
        })
    })
}
