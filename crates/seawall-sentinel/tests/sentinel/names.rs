use seawall_core::PathPattern;
use serde_json::json;

use super::*;

fn flow(resource: &str, regex: bool) -> String {
    json!({ "resource": resource, "count": 1, "regex": regex }).to_string()
}

#[test]
fn paths_become_routes_and_other_names_clients() {
    for (resource, route) in [
        ("/a", "/a"),
        ("POST:/a/{id}", "POST /a/{id}"),
        (r"/a/{id:\d+}/b", "/a/{id}/b"),
        ("/a/*/b", "/a/{any2}/b"),
        ("/a/**", "/a/*"),
        ("/a/{*rest}", "/a/*"),
    ] {
        let rules = imported(&flow(resource, false)).rules;
        assert_eq!(rules.server["app"].route.keys().collect::<Vec<_>>(), [route]);
    }
    for name in ["GET:http://users/{id}", "shop.Stock:get(int)", "下单"] {
        let imported = imported(&flow(name, false));
        assert!(imported.rules.client.contains_key(name) && imported.report.entries[0].is_exact());
    }
    for path in ["/a/**/b", "/a/*.html", "/a*", "/a/{id}.json", "/a?b=1", "/a b"] {
        assert!(!imported(&flow(path, false)).report.entries[0].is_imported(), "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_with_a_method_spares_the_other_methods() {
    let wall = wall(&flow("POST:/a", false));
    assert_eq!(served(&wall, "app POST /a", "", 3).await, 1);
    assert_eq!(served(&wall, "app GET /a", "", 3).await, 3);
}

#[tokio::test(start_paused = true)]
async fn only_a_regular_expression_becomes_a_pattern() {
    assert_eq!(burst(&wall(&flow("db.*", false)), "db.users", 3).await, 3);
    assert!(report(&flow("db.*", false)).contains(r#"it is named "db.%2A""#));
    let wall = wall(&flow(r"db\..*", true));
    for (name, count) in [("db.users", 1), ("db.items", 1), ("dbx", 3)] {
        assert_eq!(burst(&wall, name, 3).await, count, "{name}");
    }
    assert!(report(&flow("db[0-9]+", true)).contains("left out: a regular expression"));
}

#[test]
fn a_route_that_covers_another_is_reported() {
    let rules = ["/a/{id}", "GET:/a/new", "POST:/a/new"].map(|resource| flow(resource, false));
    let report = imported(&format!("[{}]", rules.join(","))).report;
    assert!(report.entries[0].to_string().contains("it also covers requests to"));
    assert!(report.entries[1].is_exact() && report.entries[2].is_exact());

    let rules = ["GET:/a/{id}", "/a/new"].map(|resource| flow(resource, false));
    assert!(!imported(&format!("[{}]", rules.join(","))).report.entries[0].is_exact());
}

/// Which of the `rules` are said to cover another's requests.
fn covering(rules: &[String]) -> Vec<bool> {
    let report = imported(&format!("[{}]", rules.join(","))).report;
    assert!(report.entries.iter().all(|it| it.is_imported()), "{report}");
    report.entries.iter().map(|it| it.to_string().contains("also covers")).collect()
}

#[test]
fn routes_that_cross_are_both_reported() {
    let covering = |resources: [&str; 2]| covering(&resources.map(|it| flow(it, false)));
    assert_eq!(covering(["/a/{x}", "/{y}/b"]), [true, true]);
    assert_eq!(covering(["GET:/a/{x}", "POST:/{y}/b"]), [false, false]);
    assert_eq!(covering(["GET:/a/{x}", "HEAD:/a/b"]), [true, false]);
}

#[test]
fn a_route_is_reported_if_it_shares_a_path_with_one_that_it_is_not_inside() {
    let joined = |starts: &[String], ends: &[&str]| -> Vec<String> {
        starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}/{end}")))
            .collect()
    };
    let (root, words) = ([String::new()], ["a", "ab", "abc", "ac", "b"]);
    let mut paths = vec![joined(&root, &words)];
    (0..2).for_each(|depth| paths.push(joined(&paths[depth], &words)));
    let paths = paths.concat();
    let stems = [&root[..], &joined(&root, &["a", "{x}"])].concat();
    let routes = joined(&stems, &["a", "ab", "{y}", "*", "a*", "ab*"]);

    let rule = |route: &str| match route.strip_suffix('*') {
        Some(stem) => flow(&format!("{}.*", stem.replace('{', r"\{").replace('}', r"\}")), true),
        None => flow(route, false),
    };
    let paths_of = |route: &str| -> std::collections::BTreeSet<_> {
        paths.iter().filter(|path| PathPattern::from(route).matches(path)).collect()
    };
    for (at, one) in routes.iter().enumerate() {
        for other in &routes[..at] {
            let (a, b) = (paths_of(one), paths_of(other));
            let expected = [(&a, &b), (&b, &a)].map(|(a, b)| !a.is_disjoint(b) && !a.is_subset(b));
            assert_eq!(covering(&[rule(one), rule(other)]), expected, "{one} {other}");
        }
    }
}

#[test]
fn names_stay_text_in_keys_and_comments() {
    let name = "x\"]\n[redis]\r\nurl = 'a'\u{0}\u{1b}[2J\u{85}\u{2028}#";
    let imported = from_file(name, &json!({ "resource": name, "count": 1, name: 1 }).to_string());
    assert!(!imported.report.to_string().contains(['\u{1b}', '\r', '\u{2028}']));
    for format in [Format::Toml, Format::Yaml, Format::Json] {
        let rules =
            seawall_stack::Rules::parse(&imported.to_text(format).unwrap(), format).unwrap();
        assert_eq!(rules, imported.rules);
    }
}
