//! What sets the algorithms apart.

use futures_util::future::join_all;
use seawall_core::context;
use tower::{Layer, Service, ServiceExt};

use super::*;

fn sole(settings: RateLimitSettings) -> RateLimit {
    RateLimit::new("test", [settings]).unwrap()
}

fn admitted(limit: &RateLimit, offered: u32) -> usize {
    (0..offered).filter(|_| admits(limit, ())).count()
}

#[tokio::test(start_paused = true)]
async fn at_a_windows_edge_only_the_fixed_window_doubles() {
    for (algorithm, expected) in
        [(Algorithm::SlidingWindow, 1), (Algorithm::FixedWindow, 50), (Algorithm::TokenBucket, 6)]
    {
        let limit = sole(per_second(50, algorithm));
        assert_eq!(admitted(&limit, 1), 1);
        advance(ms(950)).await;
        assert_eq!(admitted(&limit, 49), 49);
        advance(ms(100)).await;
        assert_eq!(admitted(&limit, 50), expected, "{algorithm:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_algorithm_gives_out_its_whole_rate() {
    for (algorithm, count) in ALGORITHMS.into_iter().flat_map(|it| [(it, 10), (it, 250)]) {
        let (limit, mut total) = (sole(per_second(count, algorithm).wait(ms(0))), 0);
        for _ in 0..20_000 {
            total += admitted(&limit, 1);
            advance(ms(1)).await;
        }
        assert!(total as f64 >= 0.98 * 20.0 * f64::from(count), "{algorithm:?}: {total}");
    }
}

/// When each of `callers` that come together gets through, in milliseconds.
async fn turns(limit: &RateLimit, callers: u32) -> Vec<u128> {
    let mut service = limit.layer(Plain::new()).layer(Mock::new());
    let ends = join_all((0..callers).map(|_| timed(service.call(Ask::Succeed)))).await;
    ends.into_iter().filter(|end| end.0.is_ok()).map(|end| end.1.as_millis()).collect()
}

#[tokio::test(start_paused = true)]
async fn callers_wait_their_turn_up_to_the_longest_wait() {
    let paced = sole(per_second(10, Algorithm::LeakyBucket).wait(ms(350)));
    assert_eq!(turns(&paced, 20).await, [0, 100, 200, 300]);
    let bucket = sole(limit(Rate::per_second(10), 2).wait(ms(150)));
    assert_eq!(turns(&bucket, 20).await, [0, 0, 100]);
    for algorithm in [Algorithm::FixedWindow, Algorithm::SlidingWindow] {
        assert_eq!(
            turns(&sole(per_second(2, algorithm).wait(ms(1500))), 9).await,
            [0, 0, 1000, 1000]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_is_given_up_on_drop_and_never_taken_past_the_deadline() {
    let limit = sole(per_second(10, Algorithm::LeakyBucket));
    let mut service = limit.layer(Plain::new()).layer(Mock::new());
    service.call(Ask::Succeed).await.unwrap();
    (0..50).for_each(|_| drop(started(service.call(Ask::Succeed))));
    let hurried = context::within(ms(99), service.clone().oneshot(Ask::Succeed));
    assert_eq!(timed(hurried).await.1, ms(0));
    assert_eq!(turns(&limit, 1).await, [100]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_one_limit_keeps_the_others_bound() {
    let limits = [
        per_second(10, Algorithm::LeakyBucket).wait(secs(5)),
        per_second(3, Algorithm::FixedWindow).wait(secs(5)),
    ];
    assert_eq!(turns(&RateLimit::new("test", limits).unwrap(), 6).await.len(), 6);
    let limits = [
        per_second(10, Algorithm::LeakyBucket).wait(secs(5)),
        per_second(3, Algorithm::FixedWindow).wait(secs(5)),
    ];
    let mut turns = turns(&RateLimit::new("test", limits).unwrap(), 9).await;
    turns.sort_unstable();
    assert!(turns.windows(2).all(|pair| pair[1] - pair[0] >= 100) && turns[6] >= 2000, "{turns:?}");
}

#[tokio::test(start_paused = true)]
async fn a_cold_bucket_warms_up_under_load_and_cools_when_idle() {
    let limit = sole(limit(Rate::per_second(300), 3).warm_up(secs(10)));
    let second = async || {
        let mut total = 0;
        for _ in 0..10_000 {
            total += admitted(&limit, 1);
            advance(std::time::Duration::from_micros(100)).await;
        }
        total
    };
    let mut rates = Vec::new();
    for _ in 0..12 {
        rates.push(second().await);
    }
    assert!(matches!(rates[..], [100..=120, _, _, _, 175..=205, .., 295..=303]), "{rates:?}");
    advance(secs(10)).await;
    assert!((100..=120).contains(&second().await));
}
