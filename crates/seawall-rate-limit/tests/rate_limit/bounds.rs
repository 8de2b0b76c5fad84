//! Seeded property tests: what is admitted over any span.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use seawall_core::BoxError;
use tokio::time::Instant;
use tower::{Layer, Service};

use super::*;

#[derive(Clone, Copy, Debug)]
struct Start {
    /// The call's number.
    arrived: usize,
    millis: u64,
    cost: u32,
}

/// Each call is a gap before it, a cost, and its caller's patience. The rule changes halfway.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn run(
    first: RateLimitSettings,
    second: RateLimitSettings,
    calls: Vec<(u64, u32, u64)>,
) -> (Vec<Start>, usize) {
    let limit = RateLimit::keyed("test", [first], |_: &(usize, u32)| Some(1)).unwrap();
    let zero = Instant::now();
    let backend = tower::service_fn(move |(arrived, cost)| {
        std::future::ready(Ok::<_, BoxError>(Start {
            arrived,
            millis: zero.elapsed().as_millis() as u64,
            cost,
        }))
    });
    let mut service =
        limit.clone().costing(|call: &(usize, u32)| call.1).layer(Plain::new()).layer(backend);
    let (half, mut tasks) = (calls.len() / 2, Vec::new());
    for (number, (gap, cost, patience)) in calls.into_iter().enumerate() {
        if gap > 0 {
            tokio::time::sleep(ms(gap)).await;
        }
        if number == half {
            limit.update([second.clone()]).unwrap();
        }
        tasks.push(tokio::spawn(tokio::time::timeout(ms(patience), service.call((number, cost)))));
    }
    let ends = futures_util::future::join_all(tasks).await.into_iter();
    let mut starts: Vec<Start> = ends.filter_map(|end| end.unwrap().ok()?.ok()).collect();
    starts.sort_by_key(|start| start.millis);
    (starts, half)
}

/// `slack` is in milliseconds: a wait ends at the timer's next tick.
fn assert_within_bound(starts: &[Start], algorithm: Algorithm, count: u32, slack: u64) {
    let count = u64::from(count);
    for (index, first) in starts.iter().enumerate() {
        let mut tokens = 0;
        for last in &starts[index..] {
            tokens += u64::from(last.cost);
            let span = last.millis - first.millis + slack;
            let most = match algorithm {
                Algorithm::TokenBucket => count + count * span / 1000,
                // A call that costs several tokens is followed by as many gaps.
                Algorithm::LeakyBucket => 3 + count * span / 1000,
                Algorithm::FixedWindow => count * (span.div_ceil(1000) + 1),
                Algorithm::SlidingWindow => count * (span / 1000 + 1),
            };
            assert!(tokens <= most, "{tokens} tokens from {first:?} to {last:?}");
        }
    }
}

#[test]
fn racing_threads_get_exactly_the_quota_while_its_numbers_are_rewritten() {
    for (algorithm, key) in
        ALGORITHMS.into_iter().flat_map(|it| [(it, None), (it, Some(KeyBy::Ip))])
    {
        let settings = |hours: u64| {
            let rate = Rate::new(500, secs(hours * 3_600_000 / 100));
            RateLimitSettings::new(rate).algorithm(algorithm).key(key.clone()).wait(ms(0))
        };
        let limit = RateLimit::keyed("test", [settings(10)], |&key: &u8| Some(key)).unwrap();
        let (barrier, admitted) = (Barrier::new(9), AtomicU32::new(0));
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    barrier.wait();
                    admitted
                        .fetch_add((0..2000).filter(|_| admits(&limit, 1)).count() as u32, Relaxed);
                });
            }
            barrier.wait();
            (0..2000).for_each(|round| limit.update([settings(10 + round % 2 * 30)]).unwrap());
        });
        let quota = if algorithm == Algorithm::LeakyBucket { 1 } else { 500 };
        assert_eq!(admitted.into_inner(), quota, "{algorithm:?} {key:?}");
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn compare(per_second: u32, burst: u32, gaps: Vec<u64>) {
    let limit = RateLimit::new("test", [limit(Rate::per_second(per_second), burst)]).unwrap();
    let (full, mut thousandths) = (u64::from(burst) * 1000, u64::from(burst) * 1000);
    for gap in gaps {
        advance(ms(gap)).await;
        thousandths = full.min(thousandths + gap * u64::from(per_second));
        match limit.admit(&()) {
            Admission::Reject(rejection) => {
                let wait = secs(1000 - thousandths) / (1000 * per_second);
                assert_eq!(rejection.retry_after(), Some(wait));
            }
            _ => thousandths = thousandths.checked_sub(1000).expect("admitted without a token"),
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_algorithm_exceeds_its_bound_with_costs_waits_cancellations_and_a_change_of_rate(
        algorithm in prop::sample::select(ALGORITHMS.to_vec()),
        counts in (1..200u32, 1..200u32),
        (wait, is_keyed, warms_up) in (prop_oneof![Just(0), 0..1500u64], any::<bool>(), any::<bool>()),
        calls in prop::collection::vec((prop_oneof![6 => Just(0), 3 => 0..30u64, 1 => 0..400u64], 1..4u32, 0..3000u64), 1..400),
    ) {
        let settings = |count| {
            let settings = per_second(count, algorithm).wait(ms(wait)).key(is_keyed.then_some(KeyBy::Ip));
            settings.warm_up((warms_up && algorithm == Algorithm::TokenBucket).then_some(secs(2)))
        };
        let (starts, changed_at) = run(settings(counts.0), settings(counts.1), calls);
        let (before, after): (Vec<_>, Vec<_>) = starts.iter().partition(|start| start.arrived < changed_at);
        let slack = u64::from(wait > 0);
        assert_within_bound(&before, algorithm, counts.0, slack);
        assert_within_bound(&after, algorithm, counts.1, slack);
        // Across the change, what was spent stays spent: the larger rule's bound holds over both.
        if wait == 0 {
            assert_within_bound(&starts, algorithm, counts.0.max(counts.1), 0);
        }
    }

    #[test]
    fn decides_as_a_plain_bucket_of_tokens_does(
        per_second in prop::sample::select(vec![1, 4, 10, 50, 125, 1000]),
        burst in 1..30u32,
        gaps in prop::collection::vec(prop_oneof![5 => Just(0), 5 => 0..40u64, 1 => 0..3000u64], 0..400),
    ) {
        compare(per_second, burst, gaps);
    }
}
