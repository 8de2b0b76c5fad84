//! Durable writes a second. The contenders take turns, so that a change in the disk hits them all.

use std::time::Duration;

use tokio::time::Instant;

use crate::load::{self, WRITERS};
use crate::place::{self, Place};
use crate::sqlite::Sqlite;

const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Contender {
    /// With this journal mode.
    Sqlite(&'static str),
    /// A queue whose drain is paused.
    Filling(fn() -> Place),
    /// One that meanwhile drains into the baseline, on the same disk.
    Draining(fn() -> Place),
}

const CONTENDERS: [(&str, Contender); 6] = [
    ("SQLite, rollback journal", Contender::Sqlite("DELETE")),
    ("SQLite, WAL", Contender::Sqlite("WAL")),
    ("File store", Contender::Filling(Place::file)),
    ("File store, draining into SQLite", Contender::Draining(Place::file)),
    ("Redis", Contender::Filling(Place::redis)),
    ("Redis, draining into SQLite", Contender::Draining(Place::redis)),
];

async fn for_a_turn<F: Future<Output = ()> + Send>(
    write: impl Fn(load::Order) -> F + Clone + Send + 'static,
) -> f64 {
    let ends = Instant::now() + TURN;
    load::run(move |_| Instant::now() < ends, write).await
}

async fn measure(contender: Contender) -> f64 {
    let place = match contender {
        Contender::Filling(place) | Contender::Draining(place) => place(),
        Contender::Sqlite(journal) => {
            let database = Sqlite::start(journal);
            return for_a_turn(move |order| {
                let inserted = database.clone().insert(order);
                async { inserted.await.unwrap() }
            })
            .await;
        }
    };
    let (queue, database) = (place::open(&place.address()).await, Sqlite::start("WAL"));
    if let Contender::Filling(_) = contender {
        queue.pause();
    }
    let orders = queue.function(load::key, move |order, _| database.insert(order));
    let rate = for_a_turn(move |order| {
        let orders = orders.clone();
        async move { assert!(orders.write(order).await.unwrap().is_queued()) }
    })
    .await;
    queue.close().await;
    rate
}

pub(crate) async fn print() {
    let mut rates = [[0.0; ROUNDS]; CONTENDERS.len()];
    for round in 0..ROUNDS {
        for (rates, (_, contender)) in rates.iter_mut().zip(CONTENDERS) {
            rates[round] = measure(contender).await;
        }
    }
    rates.iter_mut().for_each(|rates| rates.sort_by(f64::total_cmp));
    let baseline = rates[0][ROUNDS / 2].max(rates[1][ROUNDS / 2]);
    println!(
        "\n| {WRITERS} writers | synced writes a second | range of {ROUNDS} rounds | against the faster SQLite |"
    );
    println!("|---|--:|--:|--:|");
    for ((name, _), rates) in CONTENDERS.iter().zip(rates) {
        let (least, median, most) = (rates[0], rates[ROUNDS / 2], rates[ROUNDS - 1]);
        println!("| {name} | {median:.0} | {least:.0} to {most:.0} | {:.1}x |", median / baseline);
    }
}
