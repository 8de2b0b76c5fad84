//! Rules in three formats: they survive being written, edited, concealed and revealed.

use std::time::Duration;

use seawall_stack::document::{conceal, decode, reveal, set};
use seawall_stack::{Format, Rules, RulesError};

pub(crate) const SAMPLES: &[&str] = &[
    r#"# Kept.
[client."*"]
retry = { attempts = 3, factor = 1.5 }
[client.a]
breaker.open_for = "2s" # Why.
fallback = { body = """Back
soon""" }
[[client.a.rate_limit]]
rate = '9/s'
key = "ip"
overrides.hush.burst = 2
"#,
    r#"switch.ads = { mode = "off", until = "2030-11-11T02:00:00+08:00" }
client = { a = { breaker = true, cache.max_body = "64KiB" } }
[server.s]
access = { key = "header:k", deny_keys = ["hush"], allow = "10.0.0.0/8" }
route."GET /a/{id}".chaos = { share = "5%", error = true }
"#,
    "x-b: &a
  open_for: 2s # Why.
client:
  b: { breaker: *a, retry: off }
  a:
    breaker:
      <<: *a
    fallback:
    - body: |
        Back
server:
  s:
    access:
      key: cookie:k
      allow_keys: [hush, '007']
",
    r#"// Kept.
{ "client": { "a": { "breaker": { "openFor": "2s" }, "hedge": null, /* Why. */
  "rate_limit": [{ "rate": "9/s", "key": "ip", "overrides": { "hush": { "burst": 2.0 } } }] },
  "db-*": { "critical": true }, } }"#,
];

const FORMATS: [Format; 3] = [Format::Toml, Format::Yaml, Format::Json];

pub(crate) fn check(input: &[u8]) {
    let text = decode(input).unwrap_or_else(|_| String::from_utf8_lossy(input).into());
    FORMATS.into_iter().for_each(|format| check_as(&text, format));
}

fn check_as(text: &str, format: Format) {
    let is_inside = |error: &RulesError| error.line() <= Some(text.split('\n').count());
    let (rules, shown) = (Rules::parse(text, format), conceal(text, format));
    assert!(rules.as_ref().err().into_iter().chain(shown.as_ref().err()).all(is_inside));
    let revealed = shown.and_then(|shown| reveal(&shown, text, format));

    let path = ["client", "a", "breaker", "open_for"];
    let [changed, _removed] = [Some("9s".into()), None].map(|value| {
        set(text, format, &path, value).ok().map(|it| Rules::parse(&it, format).expect(&it))
    });

    let Ok(mut rules) = rules else { return };
    assert_eq!(revealed.unwrap(), text);
    for other in FORMATS {
        let written = rules.to_text(other);
        assert_eq!(Rules::parse(&written, other).expect(&written), rules, "{written}");
    }
    if let Some(mut changed) = changed {
        let (before, mut after) = (rules.client.remove("a"), changed.client.remove("a").unwrap());
        assert_eq!(changed, rules, "the edit changed another table");
        assert_eq!(after.breaker.take().unwrap().open_for, Duration::from_secs(9));
        if let Some(mut before) = before {
            before.breaker = None;
            assert_eq!(after, before, "the edit changed another stage");
        }
    }
}

#[test]
fn the_samples_are_read_and_can_be_edited() {
    for (sample, format) in
        SAMPLES.iter().zip([Format::Toml, Format::Toml, Format::Yaml, Format::Json])
    {
        Rules::parse(sample, format).expect(sample);
        set(sample, format, &["client", "a", "breaker", "open_for"], Some("9s".into()))
            .expect(sample);
    }
}
