//! Overrides, concurrency, costs, billing and bans.

use std::sync::{Arc, Mutex};

use seawall_core::RejectionKind;
use tower::{Layer, Service};

use super::*;

type Key = Option<&'static str>;

fn by_user(settings: RateLimitSettings) -> RateLimit<fn(&Key) -> Key> {
    RateLimit::keyed(
        "test",
        [settings.key(KeyBy::Custom("user".into()))],
        (|key| *key) as fn(&Key) -> Key,
    )
    .unwrap()
}

fn admitted(limit: &impl Policy<Key>, key: Key) -> usize {
    (0..50).filter(|_| admits(limit, key)).count()
}

#[tokio::test(start_paused = true)]
async fn an_override_gives_one_key_its_own_numbers_and_a_missing_key_is_no_free_pass() {
    let paid = Override::default().rate(Rate::per_hour(20));
    let limit = by_user(limit(Rate::per_hour(5), 2).except("paid", paid));
    assert_eq!(
        [Some("paid"), Some("a"), Some("b"), None].map(|key| admitted(&limit, key)),
        [20, 2, 2, 2]
    );

    let strict = by_user(RateLimitSettings::new(Rate::per_hour(5)).missing(MissingKey::Deny));
    assert!(
        matches!(strict.admit(&None), Admission::Reject(it) if it.kind() == RejectionKind::Denied)
    );
}

#[tokio::test(start_paused = true)]
async fn a_change_of_numbers_keeps_what_is_spent_and_an_invalid_one_is_refused_whole() {
    let settings =
        |count| RateLimitSettings::new(Rate::per_hour(count)).key(KeyBy::Custom("user".into()));
    let limit = by_user(settings(5));
    assert_eq!(admitted(&limit, Some("a")), 5);
    limit.update([settings(8)]).unwrap();
    assert_eq!(admitted(&limit, Some("a")), 3);
    limit.update([settings(40).max_keys(0)]).unwrap_err();
    assert_eq!(admitted(&limit, Some("b")), 8);
}

#[tokio::test(start_paused = true)]
async fn each_key_has_its_own_places_which_a_flood_cannot_take_away() {
    let places = RateLimitSettings::default().concurrency(2).key(KeyBy::Ip).max_keys(50);
    let limit = RateLimit::keyed("test", [places], |&key: &u32| Some(key)).unwrap();
    let backend =
        tower::service_fn(|_| std::future::pending::<Result<(), seawall_core::BoxError>>());
    let mut service = limit.layer(Plain::new()).layer(backend);
    let held = [started(service.call(0)), started(service.call(0))];
    assert!((1..5000).all(|other| admits(&limit, other)) && !admits(&limit, 0));
    drop(held);
    assert!(admits(&limit, 0));
}

#[tokio::test(start_paused = true)]
async fn costs_looks_and_refunds_agree_with_the_bill_in_every_algorithm() {
    for algorithm in [Algorithm::TokenBucket, Algorithm::FixedWindow, Algorithm::SlidingWindow] {
        let bill = Arc::new(Mutex::new(Vec::new()));
        let lines = bill.clone();
        let settings = RateLimitSettings::new(Rate::per_hour(10))
            .algorithm(algorithm)
            .name("words".to_owned());
        let limit = by_user(settings).on_charge(move |it| {
            lines.lock().unwrap().push(format!("{} {it:?}", it.key.as_ref().unwrap()))
        });
        let (quota, costly) = (limit.for_key("a"), limit.clone().costing(|_: &Key| 4));

        assert_eq!([(); 3].map(|()| admits(&costly, Some("a"))), [true, true, false]);
        assert_eq!(
            [quota.remaining(), quota.remaining(), limit.for_key("b").remaining()],
            [2, 2, 10]
        );
        quota.refund(3);
        quota.take(5).await.unwrap();
        let expected = ["Spent 4", "Spent 4", "Refused 4", "Refunded 3", "Spent 5"];
        assert_eq!(*bill.lock().unwrap(), expected.map(|line| format!("a {line} of words")));

        quota.refund(1000);
        assert_eq!(quota.remaining(), 10, "{algorithm:?}");
        assert_eq!(quota.take(11).await.unwrap_err().retry_after(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn idle_keys_go_without_a_sweeper() {
    let limit = RateLimit::keyed(
        "test",
        [per_second(10, Algorithm::TokenBucket).key(KeyBy::Ip)],
        |&key: &u32| Some(key),
    )
    .unwrap();
    for key in 0..200_000 {
        assert!(admits(&limit, key));
        if key % 1000 == 0 {
            advance(secs(1)).await;
        }
    }
    assert!(limit.tracked_keys() < 5000);
}

#[tokio::test(start_paused = true)]
async fn when_every_key_is_being_limited_newcomers_share_one_quota() {
    let resource = Resource::from("test");
    let settings = limit(Rate::per_hour(1), 1).key(KeyBy::Ip).max_keys(100);
    let limit = RateLimit::keyed(&resource, [settings], |&key: &u32| Some(key)).unwrap();
    let admitted = (0..1000).flat_map(|key| [key, key]).filter(|&key| admits(&limit, key)).count();
    assert_eq!(
        (admitted, resource.snapshot().count("rate_limit", Event::KeyOverflow)),
        (101, 1800)
    );
}

#[tokio::test(start_paused = true)]
async fn a_key_that_spent_a_slow_limit_is_soon_served_by_a_faster_one() {
    let user = KeyBy::Custom("user".into());
    let warming = (Algorithm::TokenBucket, Some(secs(1)));
    for (algorithm, warm_up) in ALGORITHMS.map(|it| (it, None)).into_iter().chain([warming]) {
        let settings = |rate| {
            let settings = RateLimitSettings::new(rate).algorithm(algorithm).warm_up(warm_up);
            settings.wait(ms(0)).key(user.clone())
        };
        let limit = by_user(settings(Rate::per_hour(20)));
        admitted(&limit, Some("a"));
        limit.update([settings(Rate::per_second(10))]).unwrap();
        assert_eq!(admitted(&limit, Some("a")), 0, "{algorithm:?}");
        advance(secs(4)).await;
        assert!(admitted(&limit, Some("a")) > 0, "{algorithm:?} {warm_up:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_spent_all_without_a_refusal_outlasts_a_flood() {
    for algorithm in [Algorithm::TokenBucket, Algorithm::FixedWindow, Algorithm::SlidingWindow] {
        let settings = RateLimitSettings::new(Rate::per_hour(5)).algorithm(algorithm);
        let settings = settings.key(KeyBy::Ip).max_keys(100);
        let limit = RateLimit::keyed("test", [settings], |&key: &u32| Some(key)).unwrap();
        assert!((0..5).all(|_| admits(&limit, 0)));
        advance(secs(1)).await;
        assert!((1..10_000).all(|key| admits(&limit, key)));
        assert!(!admits(&limit, 0), "{algorithm:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_is_asked_for_its_key_and_its_cost_once() {
    let (resource, asked) = (Resource::from("test"), std::cell::Cell::new(0));
    let settings = limit(Rate::per_second(1), 1).wait(secs(5)).key(KeyBy::Custom("user".into()));
    let limit = RateLimit::keyed(&resource, [settings], |key: &Key| *key).unwrap();
    let limit = limit.costing(|_: &Key| {
        asked.set(asked.get() + 1);
        1
    });
    assert!(admits(&limit, None) && matches!(limit.admit(&None), Admission::Wait(_)));
    assert_eq!((asked.get(), resource.snapshot().count("rate_limit", Event::KeyMissing)), (2, 2));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_no_limit_applies_to_is_not_counted_however_many_there_are() {
    for count in [1, 2] {
        let resource = Resource::from("test");
        let limit = RateLimit::new(&resource, vec![limit(Rate::per_hour(1), 1); count]).unwrap();
        let probe = async { admits(&limit, ()) };
        assert!(seawall_core::context::with_priority(seawall_core::Priority::Probe, probe).await);
        assert!(admits(&limit, ()));
        assert_eq!(resource.snapshot().count("rate_limit", Event::Admitted), 1);
    }
}
