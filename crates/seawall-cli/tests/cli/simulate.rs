use std::fs;
use std::net::TcpListener;

use crate::support::seawall;

/// What a short simulation of `rules` printed, the page, and the files that were there afterwards.
struct Run {
    printed: Result<String, String>,
    page: String,
    files: usize,
}

fn simulate(rules: &str, options: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mine.toml"), rules).unwrap();
    fs::write(folder.path().join("old.toml"), "server.api.rate_limit.rate = '20/s'").unwrap();
    let usual = [["--capacity", "200"], ["--length", "15s"], ["--patience", "300ms"]];
    let output = seawall(&[])
        .current_dir(&folder)
        .args(["simulate", "mine.toml"])
        .args(usual.into_iter().filter(|[name, _]| !options.contains(name)).flatten())
        .args(options.split_whitespace())
        .output()
        .unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Run {
        printed: if output.status.success() { Ok(out) } else { Err(error) },
        page: fs::read_to_string(folder.path().join("simulation.html")).unwrap_or_default(),
        files: fs::read_dir(&folder).unwrap().count(),
    }
}

impl Run {
    fn table(&self) -> &str {
        self.printed.as_ref().unwrap()
    }

    fn cell(&self, scenario: &str, rules: &str, column: &str) -> &str {
        let cells = self.table().lines().map(|line| {
            line.split("  ").map(str::trim).filter(|it| !it.is_empty()).collect::<Vec<_>>()
        });
        let mut rows = cells.skip_while(|row| row.first() != Some(&"scenario"));
        let column = rows.next().unwrap().iter().position(|it| *it == column).unwrap();
        rows.find(|row| row.starts_with(&[scenario, rules])).unwrap()[column]
    }

    fn figure(&self, scenario: &str, rules: &str, column: &str) -> f64 {
        let cell = self.cell(scenario, rules, column);
        cell.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap_or(0.0)
    }
}

#[test]
fn a_server_keeps_its_goodput_where_no_protection_loses_it() {
    let run = simulate("[server.api]", "--patience 600ms");
    assert!(run.figure("calm", "mine.toml", "served") > 99.0, "{}", run.table());
    for (trouble, capacity) in [("surge", 200.0), ("slowdown", 50.0)] {
        let [with, without] =
            ["mine.toml", "unprotected"].map(|it| run.figure(trouble, it, "goodput"));
        assert!(with > 0.6 * capacity && with < 1.2 * capacity, "{}", run.table());
        assert!(without < 0.3 * capacity, "{}", run.table());
        assert!(run.cell(trouble, "mine.toml", "rejected by").starts_with("shed"));
        assert!(run.cell(trouble, "unprotected", "recovery").starts_with('>'));
    }
}

#[test]
fn a_clients_breaker_spares_a_backend_that_is_down() {
    let run = simulate("[client.db]\nbreaker.max_open_for = false", "");
    assert!(run.cell("outage", "mine.toml", "rejected by").starts_with("breaker"));
    assert!(run.figure("outage", "mine.toml", "backend") < 0.1, "{}", run.table());
    assert!(run.figure("outage", "mine.toml", "recovery") < 1.5, "{}", run.table());
    assert_eq!(run.cell("outage", "unprotected", "failed"), "100.0%");
}

#[test]
fn a_routes_keyed_limit_bites_for_each_caller() {
    for key in ["ip", "header:x-key", "cookie:id", "query:user", "custom:user", "param:id+ip"] {
        let rules = format!(
            "server.api.route.'GET /a/{{id}}'.rate_limit = {{ rate = '5/s', key = '{key}' }}"
        );
        let run = simulate(&rules, "--path /a/{id} --callers 8 --length 9s");
        assert!(
            (38.0..=42.0).contains(&run.figure("surge", "mine.toml", "goodput")),
            "{}",
            run.table()
        );
    }
    let elsewhere = simulate("server.api.route.'/a'.bulkhead.limit = 1", "--length 6s");
    assert!(elsewhere.table().contains("no route's rules apply"));
}

#[test]
fn a_second_file_takes_the_place_of_the_defaults_and_a_seed_repeats() {
    let with_seed = |seed| {
        simulate(
            "[server.api]\n[client.db]",
            &format!("--server api --against old.toml --seed {seed}"),
        )
    };
    let run = with_seed(1);
    assert!((19.0..=21.0).contains(&run.figure("surge", "old.toml", "goodput")));
    assert!(!run.table().contains("defaults") && !run.table().contains("client"));
    assert_eq!(run.page, with_seed(1).page);
    assert_ne!(
        run.cell("calm", "mine.toml", "goodput"),
        with_seed(2).cell("calm", "mine.toml", "goodput")
    );
}

#[test]
fn nothing_that_the_rules_name_is_touched() {
    let redis = TcpListener::bind("127.0.0.1:0").unwrap();
    redis.set_nonblocking(true).unwrap();
    let rules = format!(
        "redis.url = 'redis://{}'
         write_behind.orders.file = 'orders.queue'
         [server.api]
         rate_limit = {{ rate = '50/s', shared = true }}
         fallback.file = 'absent.html'",
        redis.local_addr().unwrap()
    );
    let run = simulate(&rules, "");
    assert!(
        (48.0..=52.0).contains(&run.figure("surge", "mine.toml", "goodput")),
        "{}",
        run.table()
    );
    assert!(run.figure("surge", "mine.toml", "fallback") > 80.0, "{}", run.table());
    assert!(run.table().contains("shared limits are kept in memory"));
    assert!(redis.accept().is_err());
    assert_eq!(run.files, 3);
}

#[test]
fn names_stay_text_on_the_page() {
    let run = simulate("[client.'<img src=x>&']", "--length 6s");
    assert!(run.page.contains("&lt;img src=x&gt;&amp;") && !run.page.contains("<img"));
    assert_eq!(run.page.matches("<svg").count(), 12);
    assert!(!run.page.contains("NaN"));
}

#[test]
fn absurd_options_are_refused_before_anything_is_written() {
    for (options, named) in [
        ("--rate 0", "--rate"),
        ("--capacity NaN", "--capacity"),
        ("--latency 5", "with its unit"),
        ("--length 9days", "--length"),
        ("--length 6500ms", "whole seconds"),
        ("--callers 0", "--callers"),
        ("--patience 10ms", "longer than --latency"),
        ("--capacity 2", "at least 50"),
        ("--rate 1000000", "could wait at once"),
        ("--rate 100000 --length 1h", "calls: lower"),
        ("--route items", "must be a path"),
        ("--client api", "no table for the client"),
        ("--html mine.toml", "names a rules file"),
        ("--html absent/page.html", "absent/page.html"),
    ] {
        let run = simulate("[server.api]", options);
        assert!(run.printed.as_ref().is_err_and(|it| it.contains(named)), "{:?}", run.printed);
        assert_eq!(run.files, 2);
    }
    assert!(simulate("# Nothing yet.", "").printed.unwrap_err().contains("no [server.NAME]"));
}
