//! A client's own rate limit, and what servers tell it, on paused time.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_client_waits_for_its_token() {
    let (mut service, _, _) =
        client("rate_limit = { rate = '4/s', burst = 1 }", |_, _| async { status(200) });
    let ends =
        futures_util::future::join_all((0..6).map(|_| timed(service.call(plain_get())))).await;
    let ends: Vec<_> =
        ends.iter().map(|(result, took)| result.as_ref().ok().map(|_| took.as_millis())).collect();
    assert_eq!(ends, [Some(0), Some(250), Some(500), Some(750), Some(1000), None]);
}

#[tokio::test(start_paused = true)]
async fn a_client_with_a_limit_holds_back_for_as_long_as_the_server_says() {
    let date = ("date", "Tue, 05 Jan 2027 10:00:00 GMT");
    let spent = ("x-ratelimit-remaining", "0");
    let answers: [(u16, &[_], u64); 7] = [
        (429, &[("retry-after", "7"), ("ratelimit", "\"a\";r=0;t=9")], 7),
        (200, &[("ratelimit", "\"day\";r=50;t=900, \"minute\";r=0;t=9")], 9),
        (200, &[("ratelimit", "api; a=0; w=4")], 4),
        (200, &[spent, ("x-ratelimit-reset", "3")], 3),
        (200, &[spent, date, ("x-ratelimit-reset", "1799143205")], 5),
        (200, &[spent, date, ("x-ratelimit-reset", "1799143206000")], 6),
        (200, &[("ratelimit", "\"a\";r=zero;t=9")], 0),
    ];
    for (code, headers, pause) in answers {
        let headers = headers.to_vec();
        let rules = "retry = false\nrate_limit = [{ rate = '900/s' }, { rate = '100/s', wait = '1min', key = 'host' }]";
        let (mut service, _, _) =
            client(rules, move |_, _| std::future::ready(reply(code, &headers, Body::empty())));
        service.call(get_path("http://a.test/")).await.unwrap();
        assert_eq!(timed(service.call(get_path("http://b.test/"))).await.1, secs(0));
        assert_eq!(timed(service.call(get_path("http://a.test/"))).await.1, secs(pause));
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_without_a_key_holds_back_too() {
    let rules = "retry = false\nrate_limit = { rate = '100/s', wait = '1min' }";
    let spent = |_, _| std::future::ready(reply(200, &[("ratelimit", "a;r=0;t=9")], Body::empty()));
    let (mut service, _, _) = client(rules, spent);
    service.call(plain_get()).await.unwrap();
    assert_eq!(timed(service.call(plain_get())).await.1, secs(9));
}
