//! The breaker against a plain model that keeps every call in a list.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use seawall_core::Percent;

use super::*;

const WINDOW_MS: u64 = 1000;
const STEP_MS: u64 = WINDOW_MS / 10;

#[derive(Clone, Copy, Debug)]
struct Limits {
    streak: usize,
    percent: usize,
    count: usize,
    trials: u32,
}

#[derive(Default)]
struct Model {
    closed_at: u64,
    /// When each call ended, and whether it failed.
    calls: Vec<(u64, bool)>,
    open_until: Option<u64>,
    open_for: u64,
    trials_passed: u32,
}

impl Model {
    /// Returns whether the call is let through.
    fn call(&mut self, limits: Limits, now: u64, fails: bool) -> bool {
        match self.open_until {
            Some(until) if now < until => return false,
            Some(_) if fails => self.open(now, true),
            Some(_) => {
                self.trials_passed += 1;
                if self.trials_passed == limits.trials {
                    (self.open_until, self.closed_at) = (None, now);
                }
            }
            None => {
                self.calls.push((now, fails));
                let step = |at: u64| (at - self.closed_at) / STEP_MS;
                let recent = self.calls.iter().filter(|&&(at, _)| step(at) + 10 > step(now));
                let (calls, failures) = (recent.clone().count(), recent.filter(|it| it.1).count());
                let streak = self.calls.iter().rev().take_while(|it| it.1).count();
                let by_rate = calls >= 20 && failures * 100 >= limits.percent * calls;
                if fails && (streak >= limits.streak || failures >= limits.count || by_rate) {
                    self.open(now, self.open_for > 0 && now < self.closed_at + WINDOW_MS);
                }
            }
        }
        true
    }

    fn open(&mut self, now: u64, again: bool) {
        self.open_for = if again { (self.open_for * 2).min(400) } else { 100 };
        (self.open_until, self.trials_passed) = (Some(now + self.open_for), 0);
        self.calls.clear();
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn compare(limits: Limits, failing: u8, calls: Vec<(u64, u8)>) {
    let mut rig = Rig::new(
        settings()
            .consecutive_failures(limits.streak as u32)
            .failure_rate(Percent(limits.percent as f64))
            .failure_count(limits.count as u32)
            .trials(limits.trials)
            .window(ms(WINDOW_MS))
            .open_for(ms(100))
            .max_open_for(ms(400)),
    );
    let (mut model, mut now) = (Model::default(), 0);
    for (gap, luck) in calls {
        tokio::time::advance(ms(gap)).await;
        now += gap;
        let fails = luck < failing;
        let result = rig.service.call(if fails { Ask::Fail } else { Ask::Succeed }).await;
        assert_eq!(rejected_as(&result).is_none(), model.call(limits, now, fails), "at {now} ms");
        assert_eq!(rig.breaker.state() == BreakerState::Closed, model.open_until.is_none());
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn decides_as_the_plain_model_does(
        (streak, percent, count, trials) in (2..15usize, 10..90usize, 5..60usize, 1..4u32),
        failing in 5..70u8,
        calls in prop::collection::vec((prop_oneof![30 => 0..30u64, 1 => 0..1500u64], 0..100u8), 0..500),
    ) {
        compare(Limits { streak, percent, count, trials }, failing, calls);
    }
}
