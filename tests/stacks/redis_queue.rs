//! Nodes that share a write-behind queue, against real Redis servers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use futures_util::future::join_all;
use seawall::redis::{RedisSettings, StreamSettings};
use seawall::switch::Mode;
use seawall::write_behind::{
    Backlog, Function, Position, WriteBehind, WriteBehindSettings, Written,
};
use seawall::{Registry, Secret};

use crate::ledger::{Ledger, Posting};
use crate::support::*;

/// The database that every node writes to.
#[derive(Clone)]
struct Bank {
    ledger: Ledger,
    /// Whether writes to account 0 fail.
    is_faulty: Arc<AtomicBool>,
}

impl Bank {
    fn new() -> Bank {
        Bank { ledger: Ledger::in_memory(), is_faulty: Arc::default() }
    }
}

/// One process's view of the queue. It queues every write until it is told to go direct.
struct Node {
    registry: Registry,
    queue: WriteBehind,
    post: Function<Posting>,
    applied: Arc<AtomicU32>,
}

impl Node {
    async fn at(redis: RedisSettings, bank: &Bank) -> Node {
        let stream = StreamSettings::default().lease(secs(1)).poll_interval(ms(10));
        let store = redis.queue("it", stream.timeout(secs(20))).await.unwrap();
        let settings =
            WriteBehindSettings::default().switch("direct".to_owned()).attempts(2).backoff(ms(1));
        let (registry, applied) = (Registry::new(), Arc::<AtomicU32>::default());
        registry.switch("direct").set(Mode::Off, None);
        let queue = WriteBehind::open(&registry, "it", settings, store).await.unwrap();
        let (bank, count) = (bank.clone(), applied.clone());
        let post = queue.function(
            |&(account, _): &Posting| Some(account),
            async move |posting, id| -> Result<(), BoxError> {
                sleep(ms(fastrand::u64(..3))).await;
                if posting.0 == 0 && bank.is_faulty.load(Relaxed) {
                    return Err("the account is locked".into());
                }
                count.fetch_add(1, Relaxed);
                Ok(bank.ledger.apply(posting, &id)?)
            },
        );
        Node { registry, queue, post, applied }
    }

    async fn new(redis: &RedisServer, bank: &Bank) -> Node {
        Node::at(RedisSettings::at(redis.url()), bank).await
    }

    async fn write(&self, posting: Posting) -> Result<(Posting, Option<String>), BoxError> {
        Ok(match self.post.write(posting).await? {
            Written::Applied(()) => (posting, None),
            Written::Queued { id } => (posting, Some(id)),
        })
    }

    /// Writes these numbers, spread over ten accounts.
    async fn write_all(&self, numbers: std::ops::Range<u32>) -> Vec<(Posting, Option<String>)> {
        let mut acknowledged = Vec::new();
        for number in numbers {
            acknowledged.push(self.write((number % 10, number)).await.unwrap());
        }
        acknowledged
    }

    async fn await_backlog(&self, writes: u64, parked: u64) {
        let wait = async {
            let is_reached = |it: Backlog| (it.writes, it.parked) == (writes, parked);
            while !self.queue.backlog().await.is_ok_and(is_reached) {
                sleep(ms(5)).await;
            }
        };
        tokio::time::timeout(secs(60), wait).await.expect("the backlog never came to that");
    }
}

async fn two_nodes_keep_order(redis: RedisSettings) {
    let bank = Bank::new();
    let nodes = [Node::at(redis.clone(), &bank).await, Node::at(redis, &bank).await];
    let [queueing, direct] = &nodes;
    direct.registry.switch("direct").set(Mode::On, None);

    nodes.iter().for_each(|node| node.queue.pause());
    assert!(queueing.post.write((1, 0)).await.unwrap().is_queued());
    assert!(direct.post.write((1, 1)).await.unwrap().is_queued(), "it overtook a queued write");
    assert!(!direct.post.write((2, 0)).await.unwrap().is_queued());
    nodes.iter().for_each(|node| node.queue.resume());
    direct.await_backlog(0, 0).await;
    assert!(!direct.post.write((1, 2)).await.unwrap().is_queued());
    assert_eq!(bank.ledger.postings(), [(2, 0), (1, 0), (1, 1), (1, 2)]);

    let writer = async |account: u32| {
        let (mut random, mut acknowledged) = (fastrand::Rng::with_seed(account.into()), Vec::new());
        for number in 3..50 {
            let node = if random.u8(..4) == 0 { queueing } else { direct };
            acknowledged.push(node.write((account, number)).await.unwrap());
            sleep(ms(random.u64(..20))).await;
        }
        acknowledged
    };
    let acknowledged = join_all((0..16).map(writer)).await.concat();
    direct.await_backlog(0, 0).await;
    bank.ledger.audit(&acknowledged);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_direct_write_on_one_node_stays_behind_a_queued_one_on_another() {
    let redis = RedisServer::start(RedisServer::DURABLE);
    two_nodes_keep_order(RedisSettings::at(redis.url())).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn order_holds_on_a_cluster_too() {
    let masters = RedisServer::cluster(RedisServer::DURABLE);
    let seeds = vec![Secret::from(masters[0].url())];
    two_nodes_keep_order(RedisSettings::default().cluster(seeds)).await;
}

#[test]
#[ignore = "needs redis-server"]
fn another_node_takes_over_from_a_drainer_that_stalls_and_then_wakes() {
    let (redis, bank) = (RedisServer::start(RedisServer::DURABLE), Bank::new());
    // Such a runtime runs only within `block_on`, so each node stands still outside of it.
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (first_runtime, second_runtime) = (runtime(), runtime());

    let (first, mut acknowledged) = first_runtime.block_on(async {
        let node = Node::new(&redis, &bank).await;
        node.queue.pause();
        let acknowledged = node.write_all(0..500).await;
        node.queue.resume();
        until(|| node.applied.load(Relaxed) >= 20).await;
        (node, acknowledged)
    });
    second_runtime.block_on(async {
        let second = Node::new(&redis, &bank).await;
        acknowledged.extend(second.write_all(500..550).await);
        second.await_backlog(0, 0).await;
        second.queue.close().await;
    });
    let before = first.applied.load(Relaxed);
    assert!(before < 500, "the first left nothing to take over");

    first_runtime.block_on(async {
        acknowledged.extend(first.write_all(550..560).await);
        first.await_backlog(0, 0).await;
    });
    // The new writes, and at most the one for each account that it had in flight.
    assert!((10..=20).contains(&(first.applied.load(Relaxed) - before)));
    bank.ledger.audit(&acknowledged);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn what_one_node_parks_another_lists_replays_and_discards() {
    let (redis, bank) = (RedisServer::start(RedisServer::DURABLE), Bank::new());
    bank.is_faulty.store(true, Relaxed);
    let drainer = Node::new(&redis, &bank).await;
    let mut acknowledged = drainer.write_all(1..10).await;
    drainer.await_backlog(0, 0).await;

    let operator = Node::new(&redis, &bank).await;
    for number in 0..3 {
        acknowledged.push(operator.write((0, number)).await.unwrap());
    }
    let only_parked = async |writes| {
        operator.await_backlog(writes, 1).await;
        let [parked] = operator.queue.parked(Position::START, 9).await.unwrap().try_into().unwrap();
        assert_eq!((&*parked.reason, parked.attempts), ("the account is locked", 2));
        parked
    };
    let first = only_parked(3).await;
    assert_eq!(Some(first.id), acknowledged.remove(9).1);
    assert!(operator.queue.discard(first.position).await.unwrap());

    let second = only_parked(2).await;
    bank.is_faulty.store(false, Relaxed);
    assert!(operator.queue.replay(second.position).await.unwrap());
    operator.await_backlog(0, 0).await;
    assert_eq!(bank.ledger.postings()[9..], [(0, 1), (0, 2)]);
    bank.ledger.audit(&acknowledged);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_redis_that_is_out_of_memory_refuses_writes_and_is_still_drained() {
    let (redis, bank) = (RedisServer::start(RedisServer::DURABLE), Bank::new());
    let filler = Node::new(&redis, &bank).await;
    filler.queue.pause();
    let mut acknowledged = filler.write_all(0..100).await;
    redis.run::<()>("CONFIG SET maxmemory 1");
    assert_eq!(rejection(filler.write((1, 1000)).await).kind(), RejectionKind::NotQueued);
    assert_eq!(filler.queue.backlog().await.unwrap().writes, 100);
    filler.queue.close().await;

    // A node can still start, load its scripts, take the lease, settle, park and replay.
    redis.run::<()>("SCRIPT FLUSH");
    bank.is_faulty.store(true, Relaxed);
    let drainer = Node::new(&redis, &bank).await;
    drainer.await_backlog(10, 1).await;
    bank.is_faulty.store(false, Relaxed);
    drainer.queue.replay_all().await.unwrap();
    drainer.await_backlog(0, 0).await;

    redis.run::<()>("CONFIG SET maxmemory 0");
    acknowledged.extend(drainer.write_all(100..110).await);
    drainer.await_backlog(0, 0).await;
    assert_eq!(bank.ledger.postings().len(), 110);
    bank.ledger.audit(&acknowledged);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs redis-server"]
async fn nothing_acknowledged_is_lost_when_redis_itself_is_killed() {
    let (mut redis, bank) = (RedisServer::start(RedisServer::DURABLE), Bank::new());
    let node = Arc::new(Node::new(&redis, &bank).await);
    let counts = Arc::<[AtomicU32; 2]>::default();
    let ([accepted, refused], is_over) = (&*counts, Arc::<AtomicBool>::default());
    let writers = (0..16).map(|account| {
        let (node, counts, is_over) = (node.clone(), counts.clone(), is_over.clone());
        tokio::spawn(async move {
            let mut acknowledged = Vec::new();
            for number in (0..).take_while(|_| !is_over.load(Relaxed)) {
                let result = node.write((account, number)).await;
                assert!(result.is_ok() || rejected_as(&result) == Some(RejectionKind::NotQueued));
                counts[usize::from(result.is_err())].fetch_add(1, Relaxed);
                acknowledged.extend(result);
                sleep(ms(10)).await;
            }
            acknowledged
        })
    });
    let writers: Vec<_> = writers.collect();
    let rises = async |count: &AtomicU32, by| {
        let goal = count.load(Relaxed) + by;
        until(|| count.load(Relaxed) >= goal).await;
    };

    for _ in 0..5 {
        rises(&node.applied, 50).await;
        // So that there is a backlog which only Redis's disk can bring back.
        node.queue.pause();
        rises(accepted, 100).await;
        redis.kill();
        rises(refused, 32).await;
        redis.restart();
        node.queue.resume();
    }
    rises(accepted, 100).await;
    is_over.store(true, Relaxed);
    let acknowledged: Vec<_> =
        join_all(writers).await.into_iter().flat_map(Result::unwrap).collect();
    node.await_backlog(0, 0).await;
    bank.ledger.audit(&acknowledged);
}
