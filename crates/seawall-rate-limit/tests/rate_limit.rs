//! Rate limits on paused time.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use seawall_core::admit::{Admission, Policy};
use seawall_core::key::KeyBy;
use seawall_core::meter::Event;
use seawall_core::{Rate, Resource};
use seawall_rate_limit::*;
use seawall_testkit::*;
use tokio::time::advance;

fn limit(rate: Rate, burst: u32) -> RateLimitSettings {
    RateLimitSettings::new(rate).burst(burst)
}

fn admits<Req>(limit: &impl Policy<Req>, request: Req) -> bool {
    matches!(limit.admit(&request), Admission::Go(_))
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    let build = |it: &Resource| RateLimit::new(it, [limit(Rate::per_second(1), 5)]).unwrap();
    Contract::of(|it| build(it).layer()).exhausted_by(5, Ask::Succeed).check().await;
    let limit = build(&"test".into());
    fits_hosts(limit.layer()).await;
    check_back_pressure(limit.layer().back_pressure(), async || while admits(&limit, ()) {}).await;
}

#[tokio::test(start_paused = true)]
async fn ten_a_second_admits_one_call_each_100_ms() {
    let limit = RateLimit::new("test", [limit(Rate::per_second(10), 5)]).unwrap();
    for _ in 0..600 {
        assert!(admits(&limit, ()));
        advance(ms(100)).await;
    }
}

#[test]
fn a_zero_period_or_count_is_an_error_that_names_the_field() {
    for rate in [Rate::new(10, ms(0)), Rate::per_second(0), Rate::new(1, std::time::Duration::MAX)]
    {
        assert_eq!(RateLimit::new("test", [limit(rate, 1)]).unwrap_err().field(), "rate");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_call_spends_none_of_the_other_limits() {
    let each = limit(Rate::per_hour(1), 2).key(KeyBy::Ip);
    let limits = [each, limit(Rate::per_hour(1), 4), limit(Rate::per_second(1), 1)];
    let limit = RateLimit::keyed("test", limits, |&key: &u8| Some(key)).unwrap();
    let mut admitted = Vec::new();
    for key in [1, 1, 1, 2, 3, 4] {
        admitted.push((0..10).filter(|_| admits(&limit, key)).count());
        advance(secs(1)).await;
    }
    assert_eq!(admitted, [1, 1, 0, 1, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_keys_stays_under_the_cap_and_does_not_free_a_limited_key() {
    let resource = Resource::from("test");
    let settings = limit(Rate::per_hour(1), 1).key(KeyBy::Ip).max_keys(1000);
    let limit = RateLimit::keyed(&resource, [settings], |&key: &u32| Some(key)).unwrap();
    assert!(admits(&limit, 0));
    for other in 1..=100_000 {
        assert!(!admits(&limit, 0));
        assert!(admits(&limit, other));
    }
    assert_eq!(limit.tracked_keys(), 1000);
    assert_eq!(resource.snapshot().count("rate_limit", Event::KeyEvicted), 99_001);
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
    fn decides_as_a_plain_bucket_of_tokens_does(
        per_second in prop::sample::select(vec![1, 4, 10, 50, 125, 1000]),
        burst in 1..30u32,
        gaps in prop::collection::vec(prop_oneof![5 => Just(0), 5 => 0..40u64, 1 => 0..3000u64], 0..400),
    ) {
        compare(per_second, burst, gaps);
    }
}
