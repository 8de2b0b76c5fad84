use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use futures_util::future::join_all;
use seawall_core::{
    BoxError, Degraded, Priority, Rejection, RejectionKind, context, degraded, find,
};
use tokio::time::sleep;
use tower::{Layer, Service};

use super::*;

fn coalesce() -> Coalesce<u32, u32> {
    Coalesce::new("test", Default::default()).unwrap()
}

async fn after(millis: u64, value: u32) -> Result<u32, BoxError> {
    sleep(ms(millis)).await;
    Ok(value)
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_identical_reads_make_one_call_and_no_follower_is_polled_while_it_waits() {
    let (mock, polls) = (Mock::new(), Arc::new(AtomicU32::new(0)));
    let mut service = coalesce().layer(Plain::new(), |_: &Ask| Some(1)).layer(mock.clone());
    let read = |_| {
        let (mut call, polls) = (Box::pin(service.call(Ask::SucceedAfter(secs(5)))), polls.clone());
        tokio::spawn(std::future::poll_fn(move |cx| {
            polls.fetch_add(1, SeqCst);
            call.as_mut().poll(cx)
        }))
    };
    let reads: Vec<_> = (0..10_000).map(read).collect();
    sleep(ms(4999)).await;
    assert_eq!(polls.load(SeqCst), 10_000);
    assert!(join_all(reads).await.into_iter().all(|it| it.unwrap().unwrap() == 1));
    assert_eq!((mock.calls(), polls.load(SeqCst)), (1, 20_000));
}

#[tokio::test(start_paused = true)]
async fn the_next_caller_takes_over_from_a_leader_that_hangs_up() {
    let mock = Mock::new();
    let mut service = coalesce().layer(Plain::new(), |_: &Ask| Some(1)).layer(mock.clone());
    let mut reads: Vec<_> =
        (0..10).map(|_| tokio::spawn(service.call(Ask::SucceedAfter(ms(100))))).collect();
    sleep(ms(50)).await;
    reads.remove(0).abort();
    sleep(ms(50)).await;
    assert_eq!(mock.running(), 1);
    assert!(join_all(reads).await.into_iter().all(|it| it.unwrap().unwrap() == 2));
    assert_eq!(mock.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_only_its_own_caller() {
    let mut service = coalesce().layer(Plain::new(), |_: &Ask| Some(1)).layer(Mock::new());
    let leader = started(service.call(Ask::PanicLater));
    let followers = [(); 3].map(|()| started(service.call(Ask::SucceedAfter(ms(1)))));
    assert!(tokio::spawn(leader).await.unwrap_err().is_panic());
    assert!(join_all(followers).await.into_iter().all(|it| it.unwrap() == 2));
    assert_eq!(service.call(Ask::Succeed).await.unwrap(), 3);
}

#[tokio::test(start_paused = true)]
async fn every_caller_finds_the_leaders_error_and_its_degraded_mark() {
    let coalesce = coalesce();
    let fail = async || {
        after(1, 0).await.unwrap();
        degraded::note(Degraded::Partial);
        Err::<u32, _>(std::io::Error::other("disk"))
    };
    for (result, mark) in
        join_all([(); 3].map(|()| degraded::watched(coalesce.run(1, fail())))).await
    {
        assert_eq!(find::<std::io::Error>(&*result.unwrap_err()).unwrap().to_string(), "disk");
        assert_eq!(mark, Some(Degraded::Partial));
    }
}

#[tokio::test(start_paused = true)]
async fn a_leaders_short_deadline_or_low_priority_is_not_passed_on() {
    for kind in [RejectionKind::Deadline, RejectionKind::Shed] {
        let coalesce = coalesce();
        let refused = async { after(5, 0).await.and(Err(Rejection::new(kind, "db").into())) };
        let leader = context::with_priority(Priority::Sheddable, coalesce.run(1, refused));
        let (leader, next, last) =
            tokio::join!(leader, coalesce.run(1, after(5, 7)), coalesce.run(1, after(5, 8)));
        assert_eq!((rejected_as(&leader), next.unwrap(), last.unwrap()), (Some(kind), 7, 7));
    }
}

#[tokio::test(start_paused = true)]
async fn a_follower_keeps_its_own_deadline_and_a_hung_leader_does_not_hold_its_key_for_ever() {
    let coalesce = coalesce();
    let _leader = started(coalesce.run(1, after(1_000_000, 0)));
    let (result, took) = timed(context::within(ms(20), coalesce.run(1, after(0, 1)))).await;
    assert_eq!((rejected_as(&result), took), (Some(RejectionKind::Deadline), ms(20)));
    let (result, took) = timed(coalesce.run(1, after(0, 2))).await;
    assert_eq!((rejected_as(&result), took), (Some(RejectionKind::Timeout), secs(30)));
    assert_eq!(coalesce.run(1, after(0, 3)).await.unwrap(), 3);
}

#[tokio::test(start_paused = true)]
async fn each_follower_gives_up_at_its_own_time_whenever_the_others_come_and_go() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..100 {
        let mut service = coalesce().layer(Plain::new(), |_: &Ask| Some(1)).layer(Mock::new());
        let _leader = started(service.call(Ask::Hang));
        let mut followers = Vec::new();
        for _ in 0..20 {
            let limit = ms(random.u64(..60));
            let call = timed(context::within(limit, service.call(Ask::Succeed)));
            followers.push((limit, tokio::spawn(call)));
            tokio::task::yield_now().await;
            if random.bool() {
                followers.remove(random.usize(..followers.len())).1.abort();
            }
            sleep(ms(random.u64(..4))).await;
        }
        for (limit, follower) in followers {
            let (result, took) = follower.await.unwrap();
            assert_eq!((rejected_as(&result), took), (Some(RejectionKind::Deadline), limit));
        }
    }
}

#[test]
fn a_follower_gives_up_in_time_though_an_earlier_ones_runtime_is_idle() {
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap()
    };
    let (idle, busy, coalesce) = (runtime(), runtime(), coalesce());
    let call = || coalesce.run(1, after(1_000_000, 0));
    let _earlier = idle.block_on(async { [started(call()), started(call())] });
    busy.block_on(async {
        sleep(secs(1)).await;
        let (result, took) = timed(tokio::time::timeout(secs(60), call())).await;
        assert_eq!((rejected_as(&result.unwrap()), took), (Some(RejectionKind::Timeout), secs(30)));
    });
}

#[tokio::test(start_paused = true)]
async fn the_lead_passes_in_order_over_sleeping_followers_that_hang_up() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let coalesce = coalesce();
        let spawn = |number| {
            let coalesce = coalesce.clone();
            (number, tokio::spawn(async move { coalesce.run(1, after(10, number)).await }))
        };
        let mut calls: Vec<_> = (0..12).map(spawn).collect();
        sleep(ms(1)).await;
        for _ in 0..random.usize(..12) {
            calls.remove(random.usize(..calls.len()) / 2).1.abort();
            if random.bool() {
                tokio::task::yield_now().await;
            }
        }
        let first = calls[0].0;
        let (results, took) = timed(join_all(calls.into_iter().map(|it| it.1))).await;
        assert!(took <= ms(10) && results.into_iter().all(|it| it.unwrap().unwrap() == first));
    }
}

#[tokio::test(start_paused = true)]
async fn a_shared_answer_goes_with_its_last_caller() {
    let coalesce = Coalesce::new("test", Default::default()).unwrap();
    let answer = Arc::new(());
    let call = async || after(1, 0).await.map(|_| answer.clone());
    assert!(join_all([(); 3].map(|()| coalesce.run(1, call()))).await.iter().all(Result::is_ok));
    assert_eq!(Arc::strong_count(&answer), 1);
}

#[tokio::test(start_paused = true)]
async fn callers_that_give_up_in_any_order_strand_nobody() {
    let mut random = fastrand::Rng::with_seed(1);
    let coalesce = coalesce();
    for round in 0..500 {
        let mut calls: Vec<_> =
            (0..6).map(|_| started(coalesce.run(1, after(10, round)))).collect();
        for _ in 0..random.usize(..=6) {
            drop(calls.remove(random.usize(..calls.len())));
            calls
                .iter_mut()
                .filter(|_| random.bool())
                .for_each(|it| assert!(poll_once(it).is_pending()));
        }
        let (results, took) = timed(join_all(calls)).await;
        assert!(took <= ms(10) && results.into_iter().all(|it| it.unwrap() == round));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_read_gets_a_value_from_before_an_invalidation_that_it_follows() {
    let (cache, _) = cache(CacheSettings::default().ttl(secs(60)));
    let (source, invalidated) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let work = |number| {
        let (cache, source, invalidated) = (cache.clone(), source.clone(), invalidated.clone());
        tokio::spawn(async move {
            for _ in 0..3000 {
                if number == 0 {
                    let version = source.fetch_add(1, SeqCst) + 1;
                    cache.invalidate(&1);
                    invalidated.store(version, SeqCst);
                    tokio::task::yield_now().await;
                }
                let (least, source) = (invalidated.load(SeqCst), source.clone());
                let load = || async move {
                    let version = source.load(SeqCst);
                    tokio::task::yield_now().await;
                    Ok::<_, BoxError>(version)
                };
                assert!(cache.get(1, load).await.unwrap() >= least);
            }
        })
    };
    join_all((0..8).map(work)).await.into_iter().for_each(Result::unwrap);
}
