//! A process that queues and drains writes, killed a hundred times.

use std::path::Path;

use seawall::Registry;
use seawall::redis::{RedisSettings, StreamSettings};
use seawall::switch::Mode;
use seawall::write_behind::{FileStore, Function, WriteBehind, WriteBehindSettings, Written};

use crate::child::{self, Child, tell};
use crate::ledger::{Ledger, Posting};
use crate::support::*;

const KILLS: u32 = 100;
const WRITERS: u32 = 32;
const ACCOUNTS_EACH: u32 = 16;

#[test]
fn a_hundred_kills_lose_and_reorder_nothing_in_a_file() {
    match child::orders() {
        Some(orders) => live(&orders),
        None => kill_and_audit("file"),
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_hundred_kills_lose_and_reorder_nothing_on_redis() {
    match child::orders() {
        Some(orders) => live(&orders),
        None => kill_and_audit(&RedisServer::start(RedisServer::DURABLE).url()),
    }
}

fn kill_and_audit(store: &str) {
    let folder = tempfile::tempdir().unwrap();
    let start = |life| Child::start(&format!("{life} {store} {}", folder.path().display()));
    let (mut random, mut news) = (fastrand::Rng::with_seed(5), Vec::new());
    for life in 0..KILLS {
        let child = start(life);
        // Most kills wait for progress, so that a slow machine tests as much as a fast one. The
        // rest fall while the store is being made or recovered.
        let mut applications = if life % 10 == 0 { 0 } else { random.u32(1..400) };
        while applications > 0 {
            let line = child.next().expect("the child ended by itself");
            applications -= u32::from(line == "applied");
            news.push(line);
        }
        std::thread::sleep(ms(30).mul_f64(random.f64()));
        news.extend(child.kill());
    }
    news.extend(start(KILLS).finish());

    let (mut acknowledged, mut backlogs) = (Vec::new(), 0);
    for line in &news {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["acknowledged", account, number, ref id @ ..] => {
                let posting = (account.parse().unwrap(), number.parse().unwrap());
                acknowledged.push((posting, id.first().map(ToString::to_string)));
            }
            ["found", writes] => backlogs += u32::from(writes != "0"),
            _ => assert_eq!(line, "applied"),
        }
    }
    let ledger = Ledger::open(&folder.path().join("ledger"));
    ledger.audit(&acknowledged);

    let queued = acknowledged.iter().filter(|(_, id)| id.is_some()).count();
    let (direct, repeats) = (acknowledged.len() - queued, ledger.repeats());
    let tally = format!("{queued} queued, {direct} direct, {backlogs} backlogs, {repeats} repeats");
    println!("{tally}");
    assert!(queued >= 2000 && direct >= 200 && backlogs >= 50 && repeats >= 100, "{tally}");
}

/// One life of the child. The last only drains.
#[tokio::main(worker_threads = 2)]
async fn live(orders: &str) {
    let [life, store, folder] = orders.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        panic!("bad orders: {orders}")
    };
    let (life, folder, registry) = (life.parse().unwrap(), Path::new(folder), Registry::new());
    let queue = open(&registry, store, folder).await.unwrap();
    tell(format_args!("found {}", queue.backlog().await.unwrap().writes));

    let ledger = Ledger::open(&folder.join("ledger"));
    let post = queue.function(
        |&(account, _): &Posting| Some(account),
        async move |posting, id| {
            // Uneven, so that writes would overtake each other if they were let.
            sleep(ms(fastrand::u64(..3))).await;
            ledger.apply(posting, &id).inspect(|()| tell("applied"))
        },
    );
    if life == KILLS {
        assert_eq!(queue.drained().await.unwrap().writes, 0);
        return;
    }
    for writer in 0..WRITERS {
        tokio::spawn(write(post.clone(), life, writer));
    }
    for mode in [Mode::Off, Mode::On].into_iter().cycle() {
        registry.switch("direct").set(mode, None);
        sleep(ms(fastrand::u64(5..40))).await;
    }
}

async fn open(registry: &Registry, store: &str, folder: &Path) -> Result<WriteBehind, BoxError> {
    // Small, so that many accounts have nothing queued, and their writes can go direct.
    let settings = WriteBehindSettings::default().switch("direct".to_owned()).max_writes(300);
    if store == "file" {
        let store = FileStore::open(folder.join("queue"))?;
        return WriteBehind::open(registry, "it", settings, store).await;
    }
    // Each life has to wait out the lease of the one before.
    let stream = StreamSettings::default().lease(ms(100)).poll_interval(ms(10)).timeout(secs(60));
    let store = RedisSettings::at(store).queue("it", stream).await?;
    WriteBehind::open(registry, "it", settings, store).await
}

/// Writes to its own accounts, one write at a time, which is what gives them an order.
async fn write(post: Function<Posting>, life: u32, writer: u32) {
    let mut random = fastrand::Rng::with_seed((life * WRITERS + writer).into());
    for number in life << 24.. {
        // Skewed, so that some accounts have several writes queued.
        let account = writer * ACCOUNTS_EACH + random.u32(..ACCOUNTS_EACH) / random.u32(1..5);
        match post.write((account, number)).await {
            Ok(Written::Applied(())) => tell(format_args!("acknowledged {account} {number}")),
            Ok(Written::Queued { id }) => {
                tell(format_args!("acknowledged {account} {number} {id}"))
            }
            full if rejected_as(&full) == Some(RejectionKind::NotQueued) => {}
            Err(error) => tell(error),
        }
        sleep(ms(random.u64(..20))).await;
    }
}
