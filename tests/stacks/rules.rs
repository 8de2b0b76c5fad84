//! Rules files, good and bad.

use seawall::breaker::BreakerSettings;
use seawall::bulkhead::BulkheadSettings;
use seawall::rate_limit::RateLimitSettings;
use seawall::retry::RetrySettings;
use seawall::{ClientRules, KeyBy, Percent, Rate, Rules, ServerRules, TimeoutRules};

use crate::support::*;

const CLEAN: &str = r#"
[server.gateway]
trusted_proxies = ["10.0.0.0/8"]
rate_limit = [{ rate = "100/s", burst = 20, key = "ip" }]
bulkhead = { limit = 64, queue = 0 }

[client.upstream]
timeout = { attempt = "200ms", total = "90s" }
retry = { attempts = 3, backoff = "50ms" }
breaker = { consecutive_failures = 10, failure_rate = "50%", open_for = "5s" }
"#;

#[test]
fn a_file_and_the_builders_give_the_same_rules() {
    let server = ServerRules::default()
        .trusted_proxies("10.0.0.0/8".parse::<seawall::Network>().unwrap())
        .rate_limit(RateLimitSettings::new(Rate::per_second(100)).burst(20).key(KeyBy::Ip))
        .bulkhead(BulkheadSettings::default().limit(64).queue(0));
    let client = ClientRules::default()
        .timeout(TimeoutRules::default().attempt(ms(200)).total(secs(90)))
        .retry(RetrySettings::default().attempts(3).backoff(ms(50)))
        .breaker(BreakerSettings::default().failure_rate(Percent(50.0)).open_for(secs(5)));
    let built = Rules::default().with_server("gateway", server).with_client("upstream", client);
    assert_eq!(Rules::from_toml(CLEAN).unwrap(), built);
}

#[test]
fn a_file_as_people_save_and_type_it_means_the_same() {
    let typed = [
        ("200ms", " 200 MS"),
        ("90s", "1m30s"),
        ("100/s", "100 / sec"),
        ("50%", "50 %"),
        ("\"ip\"", "'IP'"),
        ("5s", "5 seconds"),
        ("\n", "\r\n"),
    ];
    let text =
        typed.iter().fold(format!("\u{feff}{CLEAN}"), |text, (from, to)| text.replace(from, to));
    assert_eq!(Rules::from_toml(&text).unwrap(), Rules::from_toml(CLEAN).unwrap());
}

#[test]
fn a_bad_setting_is_an_error_with_its_place_and_cause() {
    for (line, expected) in [
        (
            "timeout.attempt = 5",
            r#"client.a.timeout.attempt: 5 has no unit, so write "5s" or "5ms""#,
        ),
        ("timeout.attempt = '5'", "client.a.timeout.attempt: \"5\" has no unit"),
        ("timeout.attempt = '5M'", "\"5M\" is not a time"),
        ("timeout = '5s'", "client.a.timeout: takes a table of settings"),
        ("timeout.attempt = '0s'", "client.a.timeout.attempt: must be longer than zero"),
        (
            "timeout = { attempt = '2s', total = '1s' }",
            "client.a.timeout.attempt: must not be longer than `total`",
        ),
        (
            "retry.atempts = 3",
            "line 2, column 7: client.a.retry.atempts: unknown field `atempts`. Did you mean `attempts`?",
        ),
        ("retry.attempts = 0", "client.a.retry.attempts: must be at least 1"),
        ("retry.attempts = -1", "client.a.retry.attempts: must be a whole number"),
        ("retry.factor = nan", "client.a.retry.factor: must be at least 1"),
        ("retry.replay = '64'", "has no unit"),
        ("breaker.failure_rate = 0.5", r#"write "50%" or "0.5%""#),
        (
            "breaker.failure_rate = '150%'",
            "client.a.breaker.failure_rate: must be above 0%, up to 100%",
        ),
        (
            "breaker.kinds.timeout.failure_count = 0",
            "client.a.breaker.kinds.timeout.failure_count: must be at least 1",
        ),
        ("bulkhead.limit = 0", "client.a.bulkhead.limit: must be at least 1"),
        (
            "rate_limit = [{ rate = '1/s' }, { rate = '10/0s' }]",
            "client.a.rate_limit[1].rate: needs a period",
        ),
        ("rate_limit = { burst = 5 }", "client.a.rate_limit[0].rate: is required"),
        ("rate_limit = { rate = '1.000/s' }", "a rate in whole calls"),
        ("idempotent = ['shop.Stock/Get']", "must start with /"),
        ("retry = {", "line 2"),
    ] {
        assert_refused(&format!("[client.a]\n{line}"), expected);
    }
}

#[test]
fn huge_deep_or_missing_files_are_refused() {
    assert!(Seawall::from_toml("#".repeat(9 << 20)).unwrap_err().to_string().contains("8 MiB"));
    Seawall::from_toml(format!("client = {}", "[".repeat(100_000))).unwrap_err();
    assert!(
        Seawall::from_file("no-such-rules.toml")
            .unwrap_err()
            .to_string()
            .starts_with("no-such-rules.toml: ")
    );
}

#[test]
fn tables_that_nothing_uses_can_be_listed() {
    let wall = wall(CLEAN);
    let _ = wall.server("gateway");
    assert_eq!(wall.unused_rules(), ["client.upstream"]);
}

#[test]
fn a_page_of_several_lines_is_the_same_with_windows_line_ends() {
    let rules = "[server.shop]\nfallback.body = '''\nBack\nsoon'''\n";
    let read = |text: &str| seawall::Rules::from_toml(text).unwrap();
    assert_eq!(read(&rules.replace('\n', "\r\n")), read(rules));
}

#[tokio::test]
async fn each_table_reaches_its_handle_and_a_bad_value_names_its_field() {
    let wall = wall(
        "pool.a.threads = 1\nisolate.a.threads = 1\nreset.a = {}\noutlier.a = {}\nmark.a = {}",
    );
    assert_eq!(wall.unused_rules().len(), 5);
    let thread =
        async || wall.pool("a").run(|_| Ok::<_, BoxError>(std::thread::current().id())).await;
    let (first, second) = tokio::try_join!(thread(), thread()).unwrap();
    assert_eq!(first, second);
    let _handles = (wall.isolate("a"), wall.reset("a"), wall.outliers("a"), wall.marks("a"));
    assert!(wall.unused_rules().is_empty());

    for (rule, named) in [
        ("pool.a.threads = 0", "pool.a.threads"),
        ("server.a.mark = true", "server.a.mark.key"),
        ("mark.a.failures = 1", "mark.a.failures"),
        ("client.a.probe.successes = 0", "client.a.probe.successes"),
        ("client.a.chaos = { share = '5%' }", "client.a.chaos[0].error"),
        ("check.a = { paths = 'a', max_body = '1B' }", "check.a[0].paths"),
    ] {
        assert_refused(rule, named);
    }
}

#[tokio::test(start_paused = true)]
async fn faults_in_the_rules_strike_only_if_the_program_allows_them() {
    let rules = r#"server.shop.chaos = { paths = "/a", error = true }
        [client.it]
        retry = false
        timeout.attempt = "1s"
        chaos = [{ paths = "/slow", latency = "5s" }, { paths = "/cut", abort = true }]"#;
    for is_allowed in [false, true] {
        let wall = if is_allowed { wall(rules).allow_faults() } else { wall(rules) };
        let app = Router::new().route("/a", get("a")).layer(wall.server("shop"));
        assert_eq!(app.oneshot(get_path("/a")).await.unwrap().status() == 503, is_allowed);

        let mut service =
            wall.client("it").layer(backend(|_, _| async { reply(200, &[], "body".into()) }).0);
        let slow = service.call(get_path("/slow")).await;
        assert_eq!(rejected_as(&slow), is_allowed.then_some(RejectionKind::Timeout));
        assert_eq!(read(service.call(get_path("/cut")).await.unwrap()).await.is_err(), is_allowed);
        assert_eq!(
            count(&wall.client("it"), "breaker", Event::Failure),
            if is_allowed { 2 } else { 0 }
        );
    }
}
