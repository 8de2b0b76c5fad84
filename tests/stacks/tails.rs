//! Adaptive timeouts and hedging, as the rules turn them on.

use std::cell::Cell;

use seawall::breaker::BreakerState;
use seawall::hedge::HedgeSettings;
use seawall::timeout::AdaptiveSettings;
use seawall::{ClientRules, Percent, Rules, TimeoutRules};
use seawall_sim::Scenario;

use crate::support::*;

#[test]
fn the_rules_say_what_the_builders_do() {
    let tuned = AdaptiveSettings::default().percentile(Percent(99.9)).margin(2.0);
    for (written, adaptive) in [
        ("'adaptive'", AdaptiveSettings::default()),
        (
            "{ percentile = '99.9%', margin = 2, floor = '5ms', ceiling = '1s' }",
            tuned.floor(ms(5)).ceiling(secs(1)),
        ),
    ] {
        let text =
            format!("[client.a]\ntimeout = {{ attempt = {written}, total = '2s' }}\nhedge = true");
        let timeout = TimeoutRules::default().attempt(adaptive).total(secs(2));
        let client = ClientRules::default().timeout(timeout).hedge(HedgeSettings::default());
        assert_eq!(Rules::from_toml(&text).unwrap(), Rules::default().with_client("a", client));
    }
    for (written, expected) in [
        ("timeout.attempt = 'adaptiv'", "or \"adaptive\""),
        ("timeout.attempt.flor = '1s'", "unknown field `flor`"),
        ("timeout.attempt.margin = 0.5", "client.a.timeout.attempt.margin: must be"),
        ("timeout = { attempt.floor = '2s', total = '1s' }", "must not be longer than `total`"),
        ("hedge.budget = '0%'", "client.a.hedge.budget: must be"),
    ] {
        assert_refused(&format!("[client.a]\n{written}"), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_function_gets_the_limit_that_it_has_taught() {
    let client = wall("client.it.timeout.attempt = 'adaptive'").client("it");
    let query = async |time| {
        sleep(time).await;
        Ok::<_, BoxError>(())
    };
    for _ in 0..200 {
        client.run(query(ms(10))).await.unwrap();
    }
    let (result, took) = timed(client.run(query(secs(5)))).await;
    assert_eq!((rejection(result).kind(), took), (RejectionKind::Timeout, ms(50)));
}

#[tokio::test(start_paused = true)]
async fn only_an_idempotent_function_is_hedged() {
    let client = wall("client.it.hedge = true").client("it");
    let hangs = Cell::new(false);
    let query = async || {
        sleep(if hangs.take() { secs(5) } else { ms(10) }).await;
        Ok::<_, BoxError>(())
    };
    for _ in 0..100 {
        client.run_idempotent(query).await.unwrap();
    }
    hangs.set(true);
    let ((result, report), took) =
        timed(seawall::report(async { client.run_idempotent(query).await })).await;
    assert_eq!((result.is_ok(), report.attempts, took), (true, 2, ms(21)));
    hangs.set(true);
    assert_eq!(timed(client.run(query())).await.1, secs(5));
}

#[tokio::test(start_paused = true)]
async fn an_http_hedge_has_the_whole_body_and_its_loser_is_no_failure() {
    let rules = "hedge = { delay = '2s', budget = '100%' }\nbreaker.consecutive_failures = 1";
    let declared = |mut request: Request<Body>| {
        request.extensions_mut().insert(seawall::http::Idempotent);
        request
    };
    let (mut service, log, client) = client(rules, |number, request| async move {
        let sent = request.into_body().collect().await?.to_bytes();
        if number % 2 == 0 { hang().await } else { reply(200, &[], sent.into()) }
    });
    let upload = |method| request(method, &[], body([Data("ab"), Wait(ms(5)), Data("cd")]));
    read(service.call(plain_get()).await.unwrap()).await.unwrap();
    assert_eq!(read(service.call(declared(upload("PUT"))).await.unwrap()).await.unwrap(), "abcd");
    assert_eq!((log.calls(), in_flight(client.resource())), (3, 0.0));
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Closed);

    service.call(upload("POST")).await.unwrap_err();
    assert_eq!(log.calls(), 4);
}

#[tokio::test(start_paused = true)]
async fn pushback_stops_hedging() {
    for (code, calls) in [(200, 4), (429, 3), (503, 3)] {
        let rules = "hedge = { delay = '10ms', budget = '100%' }\nretry = false";
        let (mut service, log, _) = client(rules, move |number, _| async move {
            sleep(ms(if number > 2 { 100 } else { 0 })).await;
            if number == 2 {
                reply(code, &[("retry-after", "1")], Body::empty())
            } else {
                status(200)
            }
        });
        for _ in 0..3 {
            service.call(plain_get()).await.unwrap();
        }
        assert_eq!(log.calls(), calls, "{code}");
    }
}

#[test]
fn both_together_cut_the_tail_in_a_whole_stack() {
    let work = vec![(0.98, ms(10)), (0.02, ms(200))];
    let scenario = Scenario { work, patience: secs(10), ..Scenario::new(100, ms(1)) };
    let scenario = scenario.load(0.138).lasting(secs(15));
    for seed in 0..3 {
        let client = wall("[client.it]\ntimeout.attempt = 'adaptive'\nhedge = true").client("it");
        let hedged = scenario.run(seed, |backend| client.layer(backend)).judged();
        let bare = scenario.run(seed, |backend| backend).judged();
        println!("p99 {:?} against {:?}; {} failed", hedged.p99(), bare.p99(), hedged.rejected);
        assert!(hedged.p99() * 4 <= bare.p99() && hedged.rejected_share() < 0.001);
    }
}

#[tokio::test(start_paused = true)]
async fn a_duplicates_409_does_not_win_and_a_plain_put_is_not_sent_twice() {
    let rules = "hedge = { delay = '10ms', budget = '100%' }";
    let (mut service, log, _) = client(rules, |number, _| async move {
        sleep(ms(if number == 1 || number == 3 { 0 } else { 100 })).await;
        status(if number == 3 { 409 } else { 200 })
    });
    service.call(plain_get()).await.unwrap();
    let keyed = service.call(request("POST", &[("idempotency-key", "1")], Body::empty())).await;
    assert_eq!((keyed.unwrap().status().as_u16(), log.calls()), (200, 3));
    service.call(request("PUT", &[], Body::empty())).await.unwrap();
    assert_eq!(log.calls(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_hedges_pushback_delays_the_retry_of_a_call_that_fails_in_its_trailers() {
    let rules = "hedge = { delay = '10ms', budget = '100%' }\nidempotent = '/*'";
    let (mut service, log, _) = client(rules, |number, _| async move {
        sleep(ms(if number == 2 { 50 } else { 0 })).await;
        let pushback = [GRPC, ("grpc-status", "14"), ("grpc-retry-pushback-ms", "900")];
        match number {
            2 => reply(200, &[GRPC], body([Wait(ms(5)), Trailer("grpc-status", "14")])),
            3 => reply(200, &pushback, Body::empty()),
            _ => status(200),
        }
    });
    service.call(plain_get()).await.unwrap();
    let began = tokio::time::Instant::now();
    service.call(plain_get()).await.unwrap();
    assert_eq!(log.calls(), 4);
    assert!(began.elapsed() >= ms(910), "{:?}", began.elapsed());
}
